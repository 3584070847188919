"""Logs and bags through the tools, as an MCP client calls them."""

import asyncio

import pytest

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.toolsets.catalogue import load_toolsets
from tests.signals.logs import codes
from tests.support.cases import assert_right, call_case, cases
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("recordings-logs")

TOOLS = {tool.name: tool for toolset in load_toolsets().values() for tool in toolset.tools}
WARNINGS = {"torn-row": "unfinished_row", "step-at-start": "step_at_start", "mixed-index": "mixed_index"}


async def test_every_known_case_gets_its_right_answer(server):
    found = cases(".csv", ".txt", ".log", ".xlsx", ".ulg", ".bag", ".mcap", ".db3")
    assert len(found) >= 30
    for case in found:
        result = await call_case(server, case)
        if case["kind"] in ("cp1252", "utf16"):
            assert (result["error_code"], "UTF-8" in result["error"]) == ("INVALID_ARGUMENT", True)
            continue
        assert_right(case, result)
        if result["success"]:
            assert result["time_column"]
            assert result["time_unit"]
        if case["kind"] in WARNINGS:
            assert WARNINGS[case["kind"]] in codes(result)


async def test_every_analysis_takes_the_time_that_it_is_given(server, tmp_path):
    state = "/gimbal/yaw/state"
    rows = "".join(
        f"{k * 10},{k // 50 % 2},{0.9 ** (k % 50) * (-1) ** (k // 50) + k // 50 % 2}\n"
        for k in range(50, 250)
    )
    (tmp_path / "a.csv").write_text(f"n,{state}/set_point,{state}/process_value\n{rows}")
    calls = {
        "inspect_bag": {},
        "analyze_step_response": {"setpoint_field": "set_point", "feedback_field": "process_value"},
        "analyze_gimbal_pid": {"axis": "yaw"},
        "diagnose_gimbal_tuning": {"axis": "yaw"},
        "propose_pid_gains": {"input_field": "set_point", "output_field": "process_value"},
    }
    for tool, arguments in calls.items():
        arguments["bag_path"] = str(tmp_path / "a.csv")
        await server.fails("INVALID_ARGUMENT", tool, **arguments, time_field="", time_unit="null")
        result = await server.ok(tool, **arguments, time_field="n", time_unit="ms")
        assert (result["time_column"], result["time_unit"]) == ("n", "ms")
    result = await server.ok("inspect_bag", **calls["inspect_bag"], sample_period_sec=0.5)
    assert (result["time_column"], result["duration_sec"]) == ("row number", 99.5)


async def test_cancelling_an_analysis_ends_its_process(server, tmp_path):
    (tmp_path / "short.csv").write_text("t,a\n0,1\n1,2\n")
    await server.ok("inspect_bag", bag_path=str(tmp_path / "short.csv"))
    (worker,) = (child for child in server.process.children() if "reins_mcp.worker" in child.cmdline())
    (tmp_path / "long.csv").write_text("t,a\n0,1\n" + "1,2\n" * 5_000_000)
    reading = asyncio.Event()

    async def on_progress(*_):
        reading.set()

    arguments = {"bag_path": str(tmp_path / "long.csv")}
    call = asyncio.create_task(
        server.client.call_tool("inspect_bag", arguments, progress_callback=on_progress)
    )
    await reading.wait()
    call.cancel()
    await until(lambda: not worker.is_running(), "the worker to end")
    await server.ok("inspect_bag", bag_path=str(tmp_path / "short.csv"))


@pytest.mark.parametrize("blank", ["", "null", None])
def test_a_blank_optional_argument_is_left_out_unless_it_is_free_text(blank):
    free = {
        ("get_logs", "contains"),
        ("list_topics", "filter"),
        ("list_services", "filter"),
        ("wait_for", "equals"),
    }
    for tool in TOOLS.values():
        schema = tool.arguments.schema
        for name in schema.get("properties", ()):
            is_text = schema["properties"][name].keys() >= {"default", "type"} and (
                schema["properties"][name]["type"] == "string" and "enum" not in schema["properties"][name]
            )
            is_kept = name in schema.get("required", ()) or (tool.name, name) in free or is_text
            assert tool.arguments.is_left_out(name, blank) == (blank is None or not is_kept), (
                tool.name,
                name,
            )
    required = {"bag_path": "a", "setpoint_field": "b", "feedback_field": "c"}
    tool = TOOLS["analyze_step_response"]
    blanks = dict.fromkeys(tool.arguments.schema["properties"], blank)
    assert tool.read(blanks | required) == tool.read(required)
    with pytest.raises(InvalidArgumentError, match="no argument"):
        tool.read(required | {"ned_sec": blank})
