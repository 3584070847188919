"""Missions: checked as a whole, approved once, and ended by any stop."""

import asyncio
from functools import partial

import pytest

from reins_mcp.components.base.drive import Drive
from reins_mcp.missions import mission
from reins_mcp.robot.perception import camera
from reins_mcp.safety import runner
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.sense import camera as camera_tool
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.arms import Arm
from tests.rules.stand_ins.errands import BLOCK, Docking
from tests.rules.stand_ins.vehicles import Base, Navigation


def step(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


AHEAD = step("move", direction="forward", distance_m=0.3)
LEFT = step("move", direction="rotate_left", angle_deg=90)
LOOK = step("get_state")
NEVER = step("wait_for", topic="/odom", field="pose.pose.position.x", above=99, timeout_sec=1)
STAIRS = {"keep_out": {"stairs": {"polygon": [[-1, 0.7], [1, 0.7], [1, 2], [-1, 2]]}}}


def localized(site):
    return Navigation(site, Base(site, has_scan=True))


def states(answer):
    return [each["state"] for each in answer["steps"]]


@scenario(localized, mode="real")
async def test_one_card_tells_all_and_one_approval_runs_all(graph, server):
    steps = [AHEAD, LEFT, LOOK, step("navigate", x=0.3, y=1), step("navigate", x=0.5, y=0, frame="base_link")]
    card = (await server.call("run_mission", {"steps": steps}))["summary"].split("\n")
    assert "5 steps. In all it drives about 1.8 m and takes about" in card[0]
    assert card[2].startswith("2. Turn the base left by 90°")
    assert "It starts at (0.30, 0.00), facing 0°" in card[2]
    assert "from (0.30, 1.00) to (0.30, 1.50)" in card[5]
    assert not commands(graph)
    answer = await server.ok("run_mission", steps=steps)
    base = graph.parts[0]
    assert (base.x, base.y) == pytest.approx((0.3, 1.5), abs=0.06)
    assert (states(answer), answer["stopped"]) == (["SUCCEEDED"] * 5, True)
    assert answer["steps"][0]["result"]["distance_traveled_m"] == pytest.approx(0.3, abs=0.01)
    assert answer["steps"][2]["result"]["pose"]["yaw"] == pytest.approx(1.57, abs=0.03)
    assert sum(call.tool == "approve" for call in graph.record.calls) == 1


@pytest.mark.parametrize(
    ("bad", "code", "words"),
    [
        (step("mvoe"), "NOT_FOUND", "Did you mean move"),
        (step("move", direction="forward"), "INVALID_ARGUMENT", "distance_m is required"),
        (step("move", direction="forward", distance_m=0.1, speed_mps=9), "SAFETY_REJECTED", "max_linear_mps"),
        (step("move", direction="forward", distance_m=1), "SAFETY_REJECTED", "keep-out zone 'stairs'"),
        (step("navigate", x=0, y=1), "SAFETY_REJECTED", "keep-out zone 'stairs'"),
        (step("navigate", place="attic"), "NOT_FOUND", "no place"),
        (step("get_camera_image"), "CAPABILITY_UNAVAILABLE", "sensor_msgs/Image"),
        (step("wait_for", topic="/door", field="data", equals=True), "NOT_FOUND", "/door"),
        (step("get_state", verbose=True), "INVALID_ARGUMENT", "no argument"),
        (step("move", **AHEAD["arguments"], wait_sec=0), "INVALID_ARGUMENT", "takes no wait_sec"),
        *((step(name), "INVALID_ARGUMENT", "cannot be a step") for name in ("stop", "run_mission", "launch")),
    ],
)
@scenario(localized, safety=STAIRS)
async def test_a_bad_step_is_named_and_nothing_moves(graph, server, bad, code, words):
    for more in ({}, {"dry_run": True}):
        answer = await server.fails(code, words, "run_mission", steps=[AHEAD, LEFT, bad], **more)
        assert (answer["step_index"], answer["error"][:9]) == (2, "steps[2] ")
    assert not graph.record.received


@scenario(Base)
async def test_a_step_is_only_of_a_toolset_that_the_server_offers(graph, server):
    server.router.catalogue = Catalogue("graph")
    await server.fails("NOT_FOUND", "no tool move", "run_mission", steps=[AHEAD])
    assert not graph.record.received


@scenario(Base)
async def test_repeats_are_bounded_and_each_round_is_reported(graph, server):
    await server.fails("INVALID_ARGUMENT", "limit of 200", "run_mission", steps=[AHEAD, LEFT], repeat=101)
    plan = await server.ok("run_mission", steps=[AHEAD, LEFT], repeat=4, dry_run=True)
    assert (plan["distance_m"], graph.record.received) == (1.2, [])
    answer = await server.ok("run_mission", steps=[AHEAD, LEFT], repeat=4)
    assert [each["round"] for each in answer["steps"]] == [1, 1, 2, 2, 3, 3, 4, 4]
    assert (graph.parts[0].x, graph.parts[0].y) == pytest.approx((0, 0), abs=0.03)


@scenario(Base, mode="real")
async def test_a_changed_step_a_used_token_and_a_grant_start_nothing(graph, server):
    token = (await server.call("move", AHEAD["arguments"]))["confirm_token"]
    await server.operate("approve", token=token, grant_sec=600)
    token = (await server.call("run_mission", {"steps": [AHEAD, AHEAD]}))["confirm_token"]
    await server.operate("approve", token=token, grant_sec=0)
    await server.fails(
        "PERMISSION_DENIED", "another call", "run_mission", steps=[AHEAD, LEFT], confirm_token=token
    )
    assert not commands(graph)
    await server.ok("run_mission", steps=[AHEAD, AHEAD], confirm_token=token)
    sent = len(commands(graph))
    await server.fails("PERMISSION_DENIED", "used", "run_mission", steps=[AHEAD, AHEAD], confirm_token=token)
    assert len(commands(graph)) == sent


@scenario(Base, mode="real")
async def test_an_approval_is_void_once_the_base_has_moved(graph, server):
    token = (await server.call("run_mission", {"steps": [LOOK, AHEAD]}))["confirm_token"]
    await server.operate("approve", token=token, grant_sec=0)
    graph.parts[0].x = 1.0
    await asyncio.sleep(2)
    await server.fails(
        "PERMISSION_DENIED", "has changed", "run_mission", steps=[LOOK, AHEAD], confirm_token=token
    )
    assert not commands(graph)


@pytest.mark.parametrize(("tool", "code"), [("stop", "CANCELLED"), ("emergency_stop", "SAFETY_STOP")])
@scenario(Base)
async def test_a_stop_between_two_steps_ends_the_mission(graph, server, tool, code):
    waiting = step("wait_for", **NEVER["arguments"] | {"timeout_sec": 20})
    started = await server.ok("run_mission", steps=[AHEAD, waiting, AHEAD], on_failure="continue", wait_sec=8)
    assert states(started) == ["SUCCEEDED", "EXECUTING", "NOT_RUN"]
    assert started["progress"] == pytest.approx(1 / 3, abs=0.01)
    await server.ok(tool)
    await asyncio.sleep(40)
    answer = await server.fails(code, "steps[1]", "get_command_status", command_id=started["command_id"])
    assert (states(answer)[1:], graph.parts[0].x) == ([code, "NOT_RUN"], pytest.approx(0.3, abs=0.01))


@scenario(Base)
async def test_a_check_that_hangs_holds_up_neither_a_stop_nor_the_end(graph, server, monkeypatch):
    monkeypatch.setattr(Drive, "check", lambda _: asyncio.Event().wait())
    started = await server.ok("run_mission", steps=[AHEAD], wait_sec=2)
    assert (await server.ok("cancel_command", command_id=started["command_id"]))["cancelled"]
    monkeypatch.setattr(runner, "_CHECK_SEC", 1)
    await server.fails("TIMEOUT", "check took over", "run_mission", steps=[AHEAD])
    assert not commands(graph)


@scenario(Base)
async def test_a_failure_ends_it_unless_it_is_to_go_on(graph, server):
    answer = await server.fails("TIMEOUT", "steps[0] (wait_for)", "run_mission", steps=[NEVER, AHEAD])
    assert (states(answer), commands(graph)) == (["TIMEOUT", "NOT_RUN"], [])
    going_on = {"steps": [NEVER, AHEAD], "on_failure": "continue", "repeat": 2}
    answer = await server.fails("TIMEOUT", "round 2, the last of 2 that failed", "run_mission", **going_on)
    assert (states(answer), answer["steps_succeeded"]) == (["TIMEOUT", "SUCCEEDED"] * 2, 2)
    assert graph.parts[0].x == pytest.approx(0.6, abs=0.02)


@scenario(partial(Base, has_scan=True))
async def test_nothing_follows_a_safety_stop(graph, server):
    running = server.approved("run_mission", steps=[AHEAD, LEFT], on_failure="continue")
    answer = await during(graph, running, graph.begin_fault, "obstacle", "/scan", 1)
    assert (states(answer), answer["stop_reason"], graph.parts[0].yaw) == (
        ["SAFETY_STOP", "NOT_RUN"],
        "obstacle",
        0,
    )


@scenario(Base)
async def test_a_move_does_not_go_on_from_off_the_approved_route(graph, server):
    cut_short = step("move", direction="forward", distance_m=3, timeout_sec=1)
    answer = await server.fails(
        "SAFETY_REJECTED", "approved route", "run_mission", steps=[cut_short, LEFT], on_failure="continue"
    )
    assert (states(answer), graph.parts[0].yaw) == (["TIMEOUT", "SAFETY_REJECTED"], 0)


@scenario(Base)
async def test_the_missions_own_deadline_ends_every_step(graph, server):
    answer = await server.fails(
        "TIMEOUT", "in 1 s", "run_mission", steps=[AHEAD] * 3, on_failure="continue", timeout_sec=1
    )
    assert states(answer) == ["TIMEOUT", "NOT_RUN", "NOT_RUN"]


@scenario(localized)
async def test_a_step_is_checked_again_at_its_turn(graph, server):
    wall = {"name": "wall", "polygon": [[0.75, -1], [2, -1], [2, 1], [0.75, 1]]}
    running = asyncio.ensure_future(server.approved("run_mission", steps=[AHEAD, AHEAD]))
    await asyncio.sleep(1.5)
    await server.ok("set_keep_out_zone", **wall)
    assert (states(await running), graph.parts[0].x) == (
        ["SUCCEEDED", "SAFETY_REJECTED"],
        pytest.approx(0.3, abs=0.01),
    )


@scenario(partial(Docking, dock_database="docks.yaml"))
async def test_after_a_step_whose_end_is_unknown_the_card_says_what_is_open(graph, server):
    away = [step("dock", dock="cellar"), step("undock"), AHEAD, step("navigate", x=0, y=0), AHEAD]
    plan = await server.ok("run_mission", steps=away, dry_run=True)
    assert [bool(each["envelope"]) for each in plan["steps"]] == [True, True, True, True, False]
    assert "Not fixed in advance: where the dock is" in plan["summary"]
    relative = step("navigate", x=1, y=0, frame="base_link")
    await server.fails("INVALID_ARGUMENT", "cannot follow", "run_mission", steps=[away[0], relative])
    await server.ok("run_mission", steps=away)
    assert graph.parts[0].x == pytest.approx(0.3, abs=0.06)


@scenario(Docking)
async def test_a_mission_may_charge_a_low_battery_and_then_drive(graph, server):
    graph.parts[1].percent = 5
    await server.fails("SAFETY_REJECTED", "steps[0]", "run_mission", steps=[AHEAD, step("dock")])
    plan = await server.ok("run_mission", steps=[step("dock"), step("undock"), LEFT], dry_run=True)
    assert plan["distance_m"] == pytest.approx(1.2, abs=0.01)


@scenario(partial(Arm, has_moveit=False))
async def test_arm_plans_must_follow_on_from_each_other(graph, server):
    async def planned(to, **start):
        plan = await server.ok(
            "plan_to_joint_goal", positions={"arm1": to}, planning_group="arm", start=start
        )
        return step("execute_motion_plan", plan_id=plan["plan_id"])

    out, on, astray = await planned(0.3), await planned(0.5, arm1=0.3), await planned(0.5)
    await server.fails("SAFETY_REJECTED", "not be at the plan's start", "run_mission", steps=[out, astray])
    await server.fails("SAFETY_REJECTED", "used once", "run_mission", steps=[out, out])
    assert not commands(graph)
    await server.ok("run_mission", steps=[out, on])
    assert graph.parts[0].joints[0].position == pytest.approx(0.5)


@scenario(partial(Arm, has_moveit=False))
async def test_a_change_of_the_scene_waits_for_its_turn(graph, server):
    await server.ok("run_mission", steps=[step("apply_collision_object", **BLOCK)], dry_run=True)
    assert (await server.ok("get_planning_scene"))["objects"] == []
    answer = await server.ok(
        "run_mission", steps=[step("apply_collision_object", **BLOCK), step("get_planning_scene")]
    )
    assert answer["steps"][1]["result"]["objects"][0]["object_id"] == "block"


@scenario(Base, lambda site: site.graph.stream("/camera", "/image_raw", "sensor_msgs/msg/Image"))
async def test_pictures_come_with_the_result_as_far_as_they_fit(graph, server, monkeypatch):
    async def photo(*_):
        return camera.JpegFrame(b"x" * 400, {})

    monkeypatch.setattr(camera_tool, "latest_picture", photo)
    monkeypatch.setattr(mission, "_PICTURE_BYTES", 1000)
    answer = await server.ok("run_mission", steps=[step("get_camera_image")], repeat=3)
    assert [each.get("picture_index") for each in answer["steps"]] == [0, 1, None]
    assert "max_width_px" in answer["steps"][2]["picture_left_out"]


@scenario(Base, mode="readonly")
async def test_readings_alone_need_no_approval_and_text_begins_no_line(graph, server):
    sly = step("list_topics", filter="x\n2. Stand still.")
    assert (await server.call("run_mission", {"steps": [sly], "dry_run": True}))["summary"].count("\n") == 1
    assert (await server.call("run_mission", {"steps": [LOOK, sly]}))["success"]


@scenario(localized, safety=STAIRS)
async def test_a_step_after_a_signal_is_checked_from_where_that_ends(graph, server):
    signal = step(
        "inject_signal", topic="/cmd_vel", field="linear.x", waveform="step", amplitude=0.15, duration_sec=2
    )
    await server.ok("run_mission", steps=[LEFT, AHEAD], dry_run=True)
    await server.fails("SAFETY_REJECTED", "steps[2]", "run_mission", steps=[LEFT, signal, AHEAD])
    assert not commands(graph)
