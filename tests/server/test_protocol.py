"""The server as MCP clients meet it."""

import asyncio
import json
import os
import socket

import pytest
from mcp_types import ToolListChangedNotification

from tests.support.client import REINS, reins, run_cli
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("protocol")


@pytest.fixture(scope="module")
def closed_port():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="module")
async def lonely(closed_port, tmp_path_factory):
    target = {"url": f"ws://user:hunter2@127.0.0.1:{closed_port}/?key=hunter2"}
    async with reins(None, tmp_path_factory.mktemp("lonely"), target=target) as server:
        yield server


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with sim_robot("ros2", tmp_path_factory.mktemp("sim")) as robot:
        yield robot


async def test_with_no_robot_the_tools_are_listed_and_nothing_is_made_up(lonely, closed_port):
    tools = {tool.name: tool for tool in (await lonely.client.list_tools()).tools}
    assert next(iter(tools)) == "stop"
    assert tools["get_state"].annotations.read_only_hint
    assert tools["move"].annotations.destructive_hint
    assert "confirm_token" in tools["move"].input_schema["properties"]
    assert "PENDING_CONFIRMATION" in lonely.client.instructions
    for tool in ("get_state", "list_topics", "get_laser_scan", "stop"):
        result = await lonely.fails("ROBOT_UNREACHABLE", tool)
        assert f"127.0.0.1:{closed_port}" in result["error"]
        assert "hunter2" not in json.dumps([result, lonely.audit()])
    assert result["stopped"] is None
    found = await lonely.ok("get_capabilities")
    assert (found["connected"], found["capabilities"]) == (False, {})
    assert (await lonely.resource("robot://state"))["error_code"] == "ROBOT_UNREACHABLE"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"direction": "forward", "distance": 1}, "distance_m"),
        ({"direction": "forward", "distance_m": True}, "distance_m"),
        ({"direction": "forward", "distance_m": "NaN"}, "distance_m"),
        ({"direction": "forward", "distance_m": "1"}, "distance_m"),
        ({"direction": "forward", "distance_m": -1}, "distance_m"),
        ({"direction": "forward"}, "distance_m"),
        ({"direction": "left", "angle_deg": 90}, "rotate_left"),
        ({"direction": "up", "distance_m": 1}, "direction"),
        ({"distance_m": 1}, "direction"),
        ({"direction": "forward", "distance_m": 1, "force": True}, "force"),
    ],
)
async def test_a_bad_argument_is_refused_by_name(lonely, arguments, named):
    result = await lonely.client.call_tool("move", arguments)
    assert result.is_error
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.structured_content["error_code"] == "INVALID_ARGUMENT"
    assert named in result.structured_content["error"]


async def test_a_misspelt_tool_or_command_gets_a_clear_error(lonely):
    assert "get_state" in (await lonely.fails("NOT_FOUND", "get_stat"))["suggestions"]
    await lonely.fails("NOT_FOUND", "cancel_command", command_id="move-0")


async def test_only_protocol_is_on_stdout_and_garbage_on_stdin_is_survived(home):
    process = await asyncio.create_subprocess_exec(
        *(*REINS, "--target", "sim"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={"REINS_HOME": str(home), "PATH": os.defpath},
    )

    async def exchange(number, method, params):
        process.stdin.write(
            f'{{"jsonrpc":"2.0","id":{number},"method":"{method}","params":{params}}}\n'.encode()
        )
        while (frame := json.loads(await process.stdout.readline())).get("id") != number:
            assert frame["jsonrpc"] == "2.0"
        return frame["result"]

    hello = '{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"old","version":"1"}}'
    assert (await exchange(1, "initialize", hello))["capabilities"]["tools"]["listChanged"]
    process.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\nnot json\n\xff\xfe\n[]\n')
    result = await exchange(
        2, "tools/call", '{"name":"move","arguments":{"direction":"forward","distance_m":NaN}}'
    )
    assert "distance_m must be a finite number" in result["content"][0]["text"]
    state = json.loads((await exchange(3, "tools/call", '{"name":"get_state"}'))["content"][0]["text"])
    assert (state["simulated"], state["is_moving"], state["pose"]["frame"]) == (True, False, "odom")
    process.stdin.close()
    assert await process.stdout.read() == b""
    assert await process.wait() == 0


async def test_malformed_frames_from_the_robot_are_reported_and_survived(rig, tmp_path):
    async with reins(rig, tmp_path) as server:
        await server.ok("get_state")
        await rig.command("garbage")

        async def warnings():
            return (await server.ok("get_capabilities")).get("warnings")

        assert "malformed frames" in (await until(warnings))[0]
        await server.ok("move", direction="rotate_left", angle_deg=5)


async def test_a_command_reports_progress_and_can_be_followed_and_cancelled(rig, tmp_path):
    async def note(fraction, total, message):
        reports.append(fraction / total)

    reports = []
    async with reins(rig, tmp_path) as server:
        await server.fails("NOT_FOUND", "get_command_status", command_id="latest")
        spin = {"direction": "rotate_left", "angle_deg": 1000}
        moving = asyncio.create_task(server.client.call_tool("move", spin, progress_callback=note))
        await until(lambda: len(reports) > 1, "two reports of progress")
        await server.ok("stop")
        await moving
        assert reports == sorted(set(reports))

        started = await server.ok("move", **spin, wait_sec=0.3)
        assert started["done"] is False
        latest = await server.ok("get_command_status", command_id="latest")
        assert latest["command_id"] == started["command_id"]
        await server.fails("BUSY", "move", direction="forward", distance_m=0.1)
        cancelled = await server.ok("cancel_command", command_id="latest")
        assert (cancelled["state"], cancelled["cancelled"], cancelled["stopped"]) == ("CANCELLED", True, True)
        assert (await server.ok("cancel_command", command_id=started["command_id"]))["cancelled"] is False


@pytest.mark.parametrize("protocol", ["auto", "legacy"])
async def test_a_robot_that_comes_up_late_is_announced(rig, tmp_path, protocol):
    async def on_message(message):
        if isinstance(message, ToolListChangedNotification):
            announced.set()

    async def names():
        return [tool.name for tool in (await server.client.list_tools(cache_mode="bypass")).tools]

    announced = asyncio.Event()
    await rig.command("refuse", on=True)
    client = {"mode": protocol, "message_handler": on_message}
    async with reins(rig, tmp_path, args=["--toolsets", "discovered"], client=client) as server:
        assert "move" not in await names()
        if protocol == "legacy":
            await rig.command("refuse", on=False)
            await until(announced.is_set, "the announcement")
        else:
            async with server.client.listen(tools_list_changed=True) as changes:
                await rig.command("refuse", on=False)
                await asyncio.wait_for(anext(aiter(changes)), 30)
        assert "move" in await names()


async def test_a_fixed_list_of_toolsets_always_has_the_stop(tmp_path):
    async with reins(None, tmp_path, args=["--toolsets", "base"]) as server:
        names = [tool.name for tool in (await server.client.list_tools()).tools]
        assert {"stop", "move"} <= set(names)
        assert "publish_message" not in names
        await server.fails("NOT_FOUND", "publish_message", topic="/a", message={})


async def test_a_bad_configuration_is_named_without_a_traceback(tmp_path, home):
    (tmp_path / "bad.yaml").write_text("safety:\n  max_linear_mp: 0.2\n")
    status, output = await run_cli("--target", "none", "--config", str(tmp_path / "bad.yaml"), home=home)
    assert status == 2
    assert "safety.max_linear_mp is not a setting. Did you mean safety.max_linear_mps" in output
    assert "Traceback" not in output


async def test_the_operator_is_told_when_no_server_is_running(home):
    status, output = await run_cli("stop", home=home)
    assert (status, "No Reins server is running" in output) == (2, True)
