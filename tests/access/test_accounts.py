"""What only a replaced clock can show of sessions and links, and the rules for passwords."""

from contextlib import closing

import pytest

from teamlore.access.callers import SignedIn
from teamlore.accounts import Accounts
from teamlore.installation import Installation
from teamlore.settings import load_settings
from tests.serving import PASSWORD


@pytest.fixture
def installation(clock):
    with closing(Installation(load_settings(), clock)) as opened:
        yield opened


def test_a_session_lasts_two_weeks(admin, installation, clock, refusal):
    admin.create_person("owner@example.com", password=PASSWORD)
    accounts = Accounts(installation)
    token = accounts.sign_in("owner@example.com", PASSWORD)

    clock.advance(days=13, hours=23)
    assert installation.caller(SignedIn(token, "Default")).role == "admin"
    clock.advance(hours=1)
    assert refusal(accounts.person, token).code == "UNAUTHENTICATED"
    assert refusal(installation.caller, SignedIn(token, "default")).code == "UNAUTHENTICATED"


def test_a_session_or_link_from_a_clock_that_was_far_ahead_is_void(admin, installation, clock, refusal):
    admin.create_person("owner@example.com", password=PASSWORD)
    accounts = Accounts(installation)
    token = accounts.sign_in("owner@example.com", PASSWORD)
    link = admin.create_person("a@example.com").link.rpartition("/")[2]

    clock.advance(hours=-23)
    assert (accounts.person(token).email, accounts.invitation(link).email) == (
        "owner@example.com",
        "a@example.com",
    )
    clock.advance(hours=-2)
    assert refusal(accounts.person, token).code == "UNAUTHENTICATED"
    assert refusal(accounts.invitation, link).code == "NOT_FOUND"


def test_a_setup_link_lasts_a_day_and_a_password_link_a_week(admin, installation, clock, refusal):
    accounts = Accounts(installation)
    setup = accounts.setup_link("").rpartition("/")[2]
    clock.advance(hours=23)
    assert accounts.invitation(setup).purpose == "setup"
    clock.advance(hours=1)
    assert refusal(accounts.accept, setup, PASSWORD, "a@example.com").code == "NOT_FOUND"

    link = admin.create_person("a@example.com").link.rpartition("/")[2]
    clock.advance(days=6)
    assert accounts.invitation(link).email == "a@example.com"
    clock.advance(days=1)
    assert refusal(accounts.accept, link, PASSWORD).code == "NOT_FOUND"


@pytest.mark.parametrize(
    "password", ["", "eleven char", "abababababababab", "Owner@Example.com", "xyz12" * 201]
)
def test_a_weak_or_endless_password_makes_no_account(admin, refusal, password):
    error = refusal(admin.create_person, "owner@example.com", password=password)

    assert error.code == ("TOO_LARGE" if len(password) > 1000 else "VALIDATION")
    assert admin.people() == []


def test_a_password_matches_however_its_accents_were_composed(admin, installation):
    admin.create_person("owner@example.com", password="cr\u00e8me br\u00fbl\u00e9e again")
    accounts = Accounts(installation)

    token = accounts.sign_in("owner@example.com", "cre\u0300me bru\u0302le\u0301e again")

    assert accounts.person(token).email == "owner@example.com"


def test_a_person_never_takes_an_agents_name_nor_an_agent_a_persons(admin, refusal):
    admin.create_agent("bot@example.com")
    admin.create_person("owner@example.com")

    assert refusal(admin.create_person, "BOT@example.com").code == "VALIDATION"
    assert refusal(admin.create_agent, "owner@example.com").code == "VALIDATION"
    assert [person.email for person in admin.people()] == ["owner@example.com"]
