import asyncio
import json
import math

import pytest

from reins_mcp.settings.sections import Settings
from reins_mcp.toolsets.arguments import JsonObject
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.dispatch import dispatch
from reins_mcp.toolsets.host import Host
from reins_mcp.toolsets.reply import TEXT_BYTES, Reply


@pytest.fixture
def host(home):
    return Host(Settings.model_validate({"target": {"url": "none"}}), home)


@tool("read", deadline_sec=0.05)
async def sample(call, message: JsonObject, count: int = 1):
    """A sample.

    Args:
        count: How
            many.
    """
    if "hang" in message:
        await asyncio.Event().wait()
    return {"share": 1 / count, "message": message}


def test_the_schema_comes_from_the_signature_and_the_docstring():
    assert sample.arguments.description == "A sample."
    assert sample.arguments.schema == {
        "type": "object",
        "additionalProperties": False,
        "required": ["message"],
        "properties": {
            "message": {"type": "object"},
            "count": {"type": "integer", "default": 1, "description": "How many."},
        },
    }


async def test_an_object_may_come_as_text_and_a_whole_number_as_a_float(host):
    reply = await dispatch(host, sample, {"message": '{"a": [1]}', "count": 2.0})
    assert reply.data == {"success": True, "share": 0.5, "message": {"a": [1]}}


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        ({"message": '{"a": [1, NaN]}'}, "INVALID_ARGUMENT", "message.a[1] must be a finite number"),
        ({"message": "{"}, "INVALID_ARGUMENT", "message must be an object"),
        ({"message": '{"a":' * 40 + "1" + "}" * 40}, "INVALID_ARGUMENT", "nested deeper"),
        ({"message": {"a": "x" * 2**22}}, "INVALID_ARGUMENT", "over the limit"),
        ({"message": {}, "count": 1.5}, "INVALID_ARGUMENT", "count"),
        ({"message": {"hang": 1}}, "TIMEOUT", "deadline of 0.05 s"),
        ({"message": {}, "count": 0}, "INTERNAL_ERROR", "ZeroDivisionError"),
    ],
)
async def test_every_failure_is_a_result(host, arguments, code, says):
    result = (await dispatch(host, sample, arguments)).data
    assert (result["success"], result["error_code"]) == (False, code)
    assert says in result["error"]


def test_a_long_result_is_cut_to_its_budget_and_says_so():
    fitted = Reply(
        {"success": True, "range": math.inf, "rows": [{"name": f"row {n}"} for n in range(9000)]}
    ).fitted()
    assert TEXT_BYTES / 2 < len(json.dumps(fitted, separators=(",", ":"))) <= TEXT_BYTES
    assert fitted["range"] == "inf"
    assert fitted["truncated"]["kept"] == {"rows": f"{len(fitted['rows'])} of 9000 items"}
