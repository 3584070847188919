"""The cases of `../shared/corpus/logs`: each is a file, one call of a tool, and the right answer.

for case in cases(".bag", ".mcap"):
    assert_right(case, await call_case(server, case))
"""

import json

import pytest

from tests.support.shared import shared


def cases(*endings):
    """Those whose file's name has one of these endings."""
    listed = json.loads(shared("corpus/logs/cases.json").read_text())
    return [case for case in listed if case["file"].endswith(endings)]


async def call_case(server, case):
    return await server.call(
        case["tool"], bag_path=str(shared(f"corpus/logs/{case['file']}")), **case["arguments"]
    )


def assert_right(case, result):
    """Each key of the answer is compared where the result has it first, at whatever depth."""
    right = {key: value for key, value in case["right"].items() if key != "note"}
    assert result["success"] == ("error_code" not in right), (case["file"], result)
    for key, value in right.items():
        expected = pytest.approx(value, rel=0.005) if type(value) in (int, float) else value
        assert _find(result, key) == expected, (case["file"], key, result)


def _find(result, key):
    waiting = [result.get("stats"), result]
    while waiting:
        value = waiting.pop(0)
        if isinstance(value, dict) and key in value:
            return value[key]
        waiting += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return None
