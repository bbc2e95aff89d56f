"""The wheel needs no build step, and holds the whole console."""

from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


def test_every_template_and_asset_goes_into_the_wheel():
    folder = ROOT / "api" / "teamlore_api" / "console"
    needed = {*folder.glob("templates/*"), *folder.glob("assets/*")}

    packed = {Path(file.path) for file in WheelBuilder(str(ROOT)).recurse_included_files()}

    assert needed
    assert needed <= packed


def test_an_asset_may_be_kept_only_under_the_address_of_its_content(visit):
    visitor = visit()
    [address] = visitor.open("/").values("href", rel="stylesheet")

    assert "immutable" in visitor.client.get(address).headers["cache-control"]
    assert visitor.client.get(address + "0").headers["cache-control"] == "no-store"
