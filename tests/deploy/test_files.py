"""What the compose file and the Dockerfile promise."""

import json
from dataclasses import fields

import pytest

from teamlore.settings import Settings


@pytest.mark.parametrize("name", ["DOMAIN", "POSTGRES_PASSWORD", "REDIS_PASSWORD"])
def test_nothing_starts_with_a_default(name, compose, filled_in):
    del filled_in[name]
    done = compose(filled_in)
    assert (done.returncode, f"Set {name} in .env" in done.stderr) == (1, True)


def test_only_the_proxy_is_reachable_and_it_cannot_reach_the_data(services):
    assert [name for name, service in services.items() if service.get("ports")] == ["proxy"]
    for name in ("postgres", "redis"):
        assert services[name]["networks"].keys().isdisjoint(services["proxy"]["networks"])
        assert services[name]["networks"].keys() <= services["api"]["networks"].keys()


def test_every_variable_is_a_setting(services):
    given = {name for name in services["api"]["environment"] if name.startswith("TEAMLORE_")}
    assert given <= {f"TEAMLORE_{setting.name.upper()}" for setting in fields(Settings)}


def test_the_image_is_not_root_and_keeps_its_model(stages, services):
    image = dict(stages[-1])
    variables = dict(pair.split("=") for pair in image["ENV"].split())
    assert int(image["USER"].partition(":")[0]) > 0
    assert json.loads(image["VOLUME"]) == [variables["TEAMLORE_HOME"], variables["HF_HOME"]]
    assert [volume["target"] for volume in services["api"]["volumes"]] == [variables["HF_HOME"]]
    assert float(services["api"]["stop_grace_period"].removesuffix("s")) > 30
