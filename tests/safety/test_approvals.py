from types import SimpleNamespace

import pytest

from reins_mcp.errors import BusyError, InvalidArgumentError, NotFoundError, PermissionDeniedError
from reins_mcp.safety.approvals import MAX_PENDING, Approvals
from reins_mcp.safety.audit import Audit
from reins_mcp.safety.policy import Decision
from tests.safety.jobs import spin, step

ASKED = Decision("person", "It is real.", grantable=True)
CALL = ("move", {"distance_m": 1}, [step(assumptions={"x": 1.0, "place": "kitchen"})])


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
def approvals(home, clock):
    return Approvals(Audit(home, "sim", "real"), lambda: clock.now)


def test_a_token_has_six_characters_and_lasts_five_minutes_even_when_approved(approvals, clock):
    ticket = approvals.issue(*CALL, ASKED)
    assert len(ticket.token) == 6
    assert approvals.describe(ticket)["expires_in_sec"] == 300
    approvals.approve(ticket.token.lower(), "a test")
    clock.now = 299
    assert approvals.validate(ticket.token, *CALL).verdict == "approved"
    clock.now = 301
    with pytest.raises(PermissionDeniedError, match="expired"):
        approvals.validate(ticket.token, *CALL)


@pytest.mark.parametrize(
    "other",
    [
        ("navigate", *CALL[1:]),
        ("move", {"distance_m": 2}, CALL[2]),
        (*CALL[:2], [step(assumptions={"x": 1.2, "place": "kitchen"})]),
        (*CALL[:2], [step(assumptions={"x": 1.0, "place": "garage"})]),
        (*CALL[:2], [step(assumptions=CALL[2][0].assumptions, names=("/other",))]),
        (*CALL[:2], [step(assumptions=CALL[2][0].assumptions, writes=(spin(0.1),))]),
        (*CALL[:2], [step(assumptions=CALL[2][0].assumptions, plan="another trajectory")]),
        (*CALL[:2], [*CALL[2], step()]),
    ],
)
def test_a_token_is_for_one_call_in_one_situation(approvals, other):
    token = approvals.issue(*CALL, ASKED).token
    approvals.approve(token, "a test")
    assert approvals.validate(token, *CALL[:2], [step(assumptions={"x": 1.01, "place": "kitchen"})])
    with pytest.raises(PermissionDeniedError):
        approvals.validate(token, *other)


def test_a_denial_stands(approvals):
    token = approvals.issue(*CALL, ASKED).token
    approvals.deny(token, "a test")
    with pytest.raises(NotFoundError):
        approvals.approve(token, "a test")
    with pytest.raises(PermissionDeniedError, match="denied"):
        approvals.validate(token, *CALL)
    assert approvals.issue(*CALL, ASKED).token != token


def test_the_person_is_not_flooded(approvals):
    assert approvals.issue(*CALL, ASKED) is approvals.issue(*CALL, ASKED)
    for number in range(MAX_PENDING - 1):
        approvals.issue("move", {"number": number}, [step()], ASKED)
    with pytest.raises(BusyError):
        approvals.issue("move", {}, [step()], ASKED)


def test_a_grant_expires_is_bounded_and_can_be_voided(approvals, clock):
    token = approvals.issue(*CALL, ASKED).token
    with pytest.raises(InvalidArgumentError):
        approvals.approve(token, "a test", grant_sec=10**6)
    with pytest.raises(PermissionDeniedError):
        approvals.approve(approvals.issue("other", {}, [step()], Decision("person")).token, "a test", 60)
    approvals.approve(token, "a test", grant_sec=60)
    assert approvals.grants() == {"turns": 60}
    clock.now = 61
    assert approvals.grants() == {}
    approvals.approve(token, "a test", grant_sec=60)
    approvals.void_all()
    assert (approvals.grants(), approvals.pending()) == ({}, [])


def test_revoking_the_grants_leaves_the_tickets_standing(approvals):
    granted, denied = (approvals.issue("move", {"distance_m": far}, CALL[2], ASKED) for far in (1, 2))
    approvals.approve(granted.token, "a test", grant_sec=60)
    approvals.deny(denied.token, "a test")
    approvals.revoke_grants("a test")
    assert (approvals.grants(), approvals.usable()) == ({}, [granted])


def test_taking_back_a_yes_ends_its_grant_and_what_expires_is_audited(home, clock):
    audit = Audit(home, "sim", "real")
    approvals = Approvals(audit, lambda: clock.now)
    approvals.approve((first := approvals.issue(*CALL, ASKED)).token, "a test", grant_sec=60)
    approvals.deny(first.token, "a test")
    assert approvals.grants() == {}
    approvals.approve((second := approvals.issue(*CALL, ASKED)).token, "a test", grant_sec=60)
    clock.now = 301
    assert (approvals.grants(), approvals.usable()) == ({}, [])
    ended = [
        (each["event"], each.get("kind") or each["token"]) for each in audit.recent if "verdict" not in each
    ]
    assert ended == [
        ("revocation", first.grant_class),
        ("expiry", first.grant_class),
        ("expiry", second.token),
    ]


def test_a_card_is_out_of_date_once_something_else_has_moved_its_component(approvals):
    with_start, without = approvals.issue(*CALL, ASKED), approvals.issue("move", {}, [step()], ASKED)
    approvals.note_motion(step(moves=False))
    assert not approvals.describe(with_start)["outdated"]
    approvals.note_motion(step())
    assert [approvals.describe(each)["outdated"] for each in (with_start, without)] == [True, False]
