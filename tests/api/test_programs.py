"""Python programs that use Reins: their results and errors, approval, and every way in which they end."""

import ast
import asyncio
import base64
import inspect
import json
import os
import re
import signal
import sys
from contextlib import asynccontextmanager, suppress

import numpy as np
import pytest

import reins_mcp
from reins_mcp import errors
from reins_mcp.api.scripts import as_mission, as_script, read_run
from reins_mcp.sync import Connection
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.catalogue import load_toolsets
from tests.support.client import configuration, run_cli, write_configuration
from tests.support.fleets import SPIN
from tests.support.robots import motions, until_moving, until_stopped
from tests.support.sim import sim_robot
from tests.support.waiting import PATIENCE_SEC, until

pytestmark = pytest.mark.xdist_group("api")

TURN = {"direction": "rotate_left", "angle_deg": 20}
WAITING = {**SPIN, "wait_sec": None}


@pytest.fixture(scope="module")
async def robot(tmp_path_factory):
    async with sim_robot(
        "ros1", tmp_path_factory.mktemp("sim"), "--sim-time", module="tests.support.sim_faults"
    ) as rig:
        yield rig


@pytest.fixture
async def rig(robot):
    async def is_alone():
        return not (await robot.command("clients"))["clients"]

    await until(is_alone, "the last test's guard to end")
    await robot.command("reset")
    return robot


@pytest.fixture
def config(rig, tmp_path):
    return write_configuration(tmp_path, configuration(rig, arm={"execution_enabled": True}))


@asynccontextmanager
async def program(text):
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", text, stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.PIPE
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def test_every_tool_is_a_method_with_its_arguments_and_description():
    for tool in (tool for toolset in load_toolsets().values() for tool in toolset.tools):
        method = getattr(Connection, tool.name)
        assert set(inspect.signature(method).parameters) == {
            "self",
            "robot",
            *tool.arguments.schema["properties"],
        }
        assert " ".join(method.__doc__.split()).startswith(tool.arguments.description)


async def test_results_errors_and_pictures(rig, config):
    robot = await reins_mcp.connect(config=config)
    with pytest.raises(errors.SafetyRejectedError) as refusal:
        await robot.move("forward", distance_m=np.float32(50))
    assert (refusal.value.rule, refusal.value.value, refusal.value.limit) == (
        "safety.max_move_distance_m",
        50,
        5,
    )
    for bad in ({"distance_m": float("nan")}, {"distance_m": object()}, {"robot": "other"}):
        with pytest.raises(errors.InvalidArgumentError):
            await robot.move("forward", **bad)
    assert not motions(rig)
    shown = (await robot.get_camera_image())._repr_mimebundle_()
    assert base64.b64decode(shown["image/jpeg"]).startswith(b"\xff\xd8")
    both = await robot.run_mission([{"tool": "get_camera_image"}, {"tool": "get_map"}])
    assert both._repr_mimebundle_()["text/html"].count("<img") == 2
    await robot.close()
    with pytest.raises(errors.UnreachableError, match="closed"):
        await robot.get_state()


async def test_a_call_waits_for_its_end_and_cancelling_it_stops_the_robot(rig, config, monkeypatch):
    async with reins_mcp.connect(config=config) as robot:
        follow = Call.follow
        monkeypatch.setattr(Call, "follow", lambda call, command, _: follow(call, command, 0))
        result = await robot.publish_message("/cmd_vel", {"angular": {"z": 0.1}}, duration_sec=0.5)
        assert (result["state"], result["stopped"]) == ("SUCCEEDED", True)
        turning = asyncio.create_task(robot.move(**WAITING))
        await until_moving(rig)
        turning.cancel()
        await until_stopped(rig)


async def test_in_real_mode_a_call_waits_for_a_person(rig, config, home, capsys):
    async def asked():
        return (await until(lambda: re.search(r"approve (\w+)", capsys.readouterr().err), "the notice"))[1]

    async with reins_mcp.connect(config=config, mode="real") as robot:
        denied = asyncio.create_task(robot.move(**SPIN))
        assert (await run_cli("deny", await asked(), home=home))[0] == 0
        with pytest.raises(errors.PermissionDeniedError):
            await denied
        stopped = asyncio.create_task(robot.move(**SPIN))
        token = await asked()
        await robot.stop()
        await run_cli("approve", token, home=home, typed="y\n")
        with pytest.raises(errors.CommandCancelledError):
            await stopped
        assert not motions(rig)
        approved = asyncio.create_task(robot.move(**SPIN | {"angle_deg": 1000}))
        await run_cli("approve", await asked(), home=home, typed="y\n")
        await approved
        await until_moving(rig)
    assert not any(rig.velocities()[-1][1:])


async def test_leaving_the_block_raises_if_the_stop_did_not_arrive(rig, config):
    with pytest.raises(errors.RobotError, match="moving"):
        async with reins_mcp.connect(config=config) as robot:
            await robot.move(**SPIN)
            await until_moving(rig)
            await rig.command("subscribers", topic="/cmd_vel", present=False)
    await rig.command("subscribers", topic="/cmd_vel", present=True)


ENDINGS = {
    "the end of the block": f"with connect() as robot:\n robot.move(**{SPIN})\n input()",
    "an exception": f"try:\n with connect() as robot:\n  robot.move(**{SPIN})\n  input()\n  1 / 0\n"
    "except ZeroDivisionError: pass",
    "Ctrl-C": f"robot = connect()\ntry: robot.move(**{WAITING})\nexcept KeyboardInterrupt: pass",
    "SIGKILL": f"connect().move(**{WAITING})",
    "an exit": f"connect().move(**{SPIN})\ninput()\nraise SystemExit",
}


@pytest.mark.parametrize("ending", ENDINGS)
async def test_the_robot_is_stopped_by(ending, rig, config, monkeypatch):
    monkeypatch.setenv("REINS_CONFIG", config)
    head = "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
    head += "from reins_mcp.sync import connect\n"
    async with program(f"{head}{ENDINGS[ending]}\nprint('left', flush=True)\ninput()") as process:
        await until_moving(rig)
        if ending in ("Ctrl-C", "SIGKILL"):
            os.kill(process.pid, signal.SIGINT if ending == "Ctrl-C" else signal.SIGKILL)
        else:
            process.stdin.write(b"\n")
        said = await asyncio.wait_for(process.stdout.readline(), 2 * PATIENCE_SEC)
        assert said == (b"" if ending in ("SIGKILL", "an exit") else b"left\n")
        if ending != "SIGKILL":
            assert not any(rig.velocities()[-1][1:]), "the stop comes before the program goes on"
        await until_stopped(rig)


async def test_an_audit_log_becomes_a_script_that_repeats_it(rig, config, home):
    box = {"primitive_type": "box", "dimensions": [0.1] * 3, "pose": {"position": {"x": 1, "y": 1, "z": 1}}}
    async with reins_mcp.connect(config=config) as robot:
        await robot.apply_collision_object("a'\n\"box", **box)
        plan = await robot.plan_to_joint_goal(positions={"joint1": 0.3}, velocity_scaling=0.5)
        await robot.execute_motion_plan(plan["plan_id"])
        await robot.publish_message("/cmd_vel", {"angular": {"z": -0.1}}, duration_sec=0.3)
        await robot.cancel_command((await robot.move(**SPIN))["command_id"])
        with pytest.raises(errors.SafetyRejectedError):
            await robot.move("forward", distance_m=50)
    status, script = await run_cli("script", "--config", config, home=home)
    assert (status, script.count("# Left out: move, since it ended as CANCELLED")) == (0, 1), script
    assert "cannot repeat" in (await run_cli("script", "--mission", home=home))[1]
    await rig.command("reset")
    async with program(script) as process:
        assert await asyncio.wait_for(process.wait(), 4 * PATIENCE_SEC) == 0
    assert (await rig.command("state"))["arm"]["positions"]["joint1"] == pytest.approx(0.3, abs=0.02)
    assert motions(rig)
    assert all(vx == 0 and -0.1 <= wz < 0 for _, vx, _, wz in motions(rig))


def log_of(tmp_path, *calls, **more):
    common = {"format_version": 1, "target": "ws://robot", "mode": "real", **more}
    entries = [
        {**common, "command_id": str(index), "tool": tool, **entry}
        for index, (tool, arguments) in enumerate(calls)
        for entry in (
            {"event": "intent", "arguments": arguments},
            {"event": "decision", "decision": "allowed"},
            {"event": "outcome", "result": {"success": True}},
        )
    ]
    (file := tmp_path / "log.jsonl").write_bytes(
        ("\ufeff" + "\r\n\r\n".join(map(json.dumps, entries))).encode()
    )
    return file


def test_a_logs_text_stays_text_in_the_script(tmp_path):
    text = "')\nimport os #\u2028"
    run = read_run(
        log_of(
            tmp_path,
            ("navigate", {"place": text}),
            ("set_keep_out_zone", {"name": "a", "remove": True}),
            robot=text,
        )
    )
    tree = ast.parse(as_script(run, None))
    (call,) = (statement.value for statement in tree.body[-1].body)
    assert {word.arg: word.value.value for word in call.keywords} == {"place": text, "robot": text}
    mission, left_out = as_mission(run)
    assert (mission["steps"], len(left_out)) == (
        [{"tool": "navigate", "arguments": {"place": text}, "robot": text}],
        1,
    )


@pytest.mark.parametrize(
    ("calls", "more", "words"),
    [
        ([("os.system", {})], {}, "no tool"),
        ([("move", {"direction": "forward", "x=1)": 2})], {}, "no argument"),
        ([("move", TURN)], {"format_version": 2}, "line 1 .*format_version"),
        ([("move", TURN)], {"namespace": "/cart1"}, "namespaces"),
        ([], {}, "no call"),
    ],
)
def test_a_log_that_cannot_be_repeated_says_why(tmp_path, calls, more, words):
    with pytest.raises(errors.InvalidArgumentError, match=words):
        as_script(read_run(log_of(tmp_path, *calls, **more)), None)
