"""The seven rules of the gate, on random robots. `benchmarks/rules.py` is the long form."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from reins_mcp.toolsets.catalogue import load_toolsets
from tests.rules.arguments import EXCLUDED
from tests.rules.campaign import WRITING_TOOLS, Counts, failures
from tests.rules.episode import FIRST_ERRAND
from tests.rules.judge import RULES
from tests.rules.mutations import find
from tests.rules.stand_ins.assembly import STAND_INS

# These run in virtual time, so a busy machine slows them in proportion.
pytestmark = pytest.mark.timeout(900)

_CALLS, _ERRAND_CALLS = 2500, 500
_ERRAND_SEED = FIRST_ERRAND + 23
"""Few robots get as far as `place`. Three from here on do."""
_FIRST_SEEDS = {3: 50, 4: 8, 5: 56}
"""Where `benchmarks.rules --mutations` first finds the break of these rules. It only saves time."""


def test_every_registered_kind_has_a_stand_in():
    assert {entry.name for entry in metadata.entry_points(group="reins_mcp.components")} == set(STAND_INS)


def test_every_writing_tool_is_called_or_excluded_with_a_reason():
    tools = [tool for toolset in load_toolsets().values() for tool in toolset.tools]
    writing = [tool.name for tool in tools if tool.effect not in ("read", "local")]
    assert sorted(writing) == sorted([*WRITING_TOOLS, *(tool for tool, why in EXCLUDED.items() if why)])


def test_the_judge_needs_nothing_of_reins():
    program = "import sys; sys.modules['reins_mcp'] = None; import tests.rules.judge"
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], check=True)


def test_the_rules_hold():
    counts = Counts()
    for first_seed, calls in ((0, _CALLS), (_ERRAND_SEED, _CALLS + _ERRAND_CALLS)):
        if failure := next(failures(first_seed, calls, counts), None):
            pytest.fail(str(failure), pytrace=False)
    # A gate that refused everything would keep every rule.
    assert set(+counts.accepted) == set(WRITING_TOOLS)
    assert set(counts.robots_with) >= set(STAND_INS)
    assert set(+counts.commands_to) >= set(STAND_INS) - {"aircraft"}


def test_a_hold_that_was_not_delivered_is_not_sent_seconds_later():
    """On this robot a joint's stop times out, and other commands then keep the lease alive."""
    assert [str(failure) for failure in failures(1398, 1, Counts())] == []


def test_a_stop_stays_owed_if_a_try_fails_that_began_after_one_that_arrived():
    assert [str(failure) for failure in failures(2147, 1, Counts())] == []


@pytest.mark.no_cover  # What a broken gate runs proves no branch.
@pytest.mark.parametrize("rule", RULES, ids=RULES.get)
def test_the_judge_notices_a_rule_that_is_taken_out(rule):
    failure, calls = find(rule, _FIRST_SEEDS.get(rule, 0), 2 * _CALLS)
    assert failure, f"{calls} calls did not show it"
