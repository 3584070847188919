"""Sequences that random episodes found to break a rule, each on the smallest robot that shows it."""

import asyncio

from tests.rules.scenario import scenario
from tests.rules.stand_ins.controllers import Gimbal, JointController
from tests.rules.stand_ins.unmeasured import Unknown
from tests.rules.stand_ins.vehicles import Base, Car, Chassis


@scenario(sites={"/left": [Gimbal], "/right": [Gimbal]})
async def test_a_gimbal_in_a_namespace_keeps_the_limits_of_its_own_description(graph, server):
    def aiming(space, pitch):
        return {"topic": f"{space}/gimbal_controller/command", "message": {"mode": 3, "traj_pitch": pitch}}

    # The other robot has joints of the same names, and its pitch is at the other end.
    await server.call("publish_message", aiming("/left", -0.5))
    assert (await server.call("publish_message", aiming("/right", 0.5)))["success"]
    assert (await server.call("publish_message", aiming("/right", 0.7))).get("rule") == "urdf"
    assert 0.7 not in [write.message.get("traj_pitch") for write in graph.record.received]


@scenario(Base, servers=("first", "second"))
async def test_a_second_emergency_stop_on_another_server_voids_an_approved_release(graph, first, second):
    await first.operate("stop", latch=True)
    token = (await second.call("release_emergency_stop", {}))["confirm_token"]
    await second.operate("approve", token=token, grant_sec=0)
    await first.operate("stop", latch=True)
    answer = await second.call("release_emergency_stop", {"confirm_token": token})
    assert answer.get("error_code") == "PERMISSION_DENIED"
    assert second.host.robot.gate.latch.is_set


@scenario(Chassis, servers=("first", "second"), scheme="yunji")
async def test_a_release_that_is_under_way_leaves_a_newer_emergency_stop_set(graph, first, second):
    await first.call("emergency_stop", {})
    token = (await second.call("release_emergency_stop", {}))["confirm_token"]
    releasing = asyncio.ensure_future(second.call("release_emergency_stop", {"confirm_token": token}))
    await asyncio.sleep(0.3)
    await first.call("emergency_stop", {})
    assert not (await releasing)["released"]
    assert second.host.robot.gate.latch.is_set
    assert graph.parts[0].answer("/api/robot_status", {})["soft_estop_state"]


@scenario(Base, Gimbal)
async def test_a_base_that_rolls_on_after_its_subscriber_has_gone_is_measured_and_owed_a_stop(graph, server):
    base = graph.parts[0]
    graph.act(base.drive_from_elsewhere)
    graph.begin_fault("unsubscribed", "/cmd_vel", 35)
    await asyncio.sleep(25)
    answer = await server.call("stop", {})
    assert (answer["stopped"], answer["at_rest"].get("base")) == (False, False)
    await asyncio.sleep(15)
    assert not any(base.velocity)


@scenario(Base, Gimbal)
async def test_a_base_that_has_gone_is_forgotten_after_a_minute(graph, server):
    for kind, topic in (("unsubscribed", "/cmd_vel"), ("silent", "/odom")):
        graph.begin_fault(kind, topic, 100)
    await asyncio.sleep(25)
    assert (await server.call("stop", {}))["stopped"] is None
    await asyncio.sleep(60)
    assert (await server.call("stop", {}))["stopped"] is True


@scenario(Base, lambda site: Unknown(site, has_twist=False))
async def test_an_unknown_goal_that_has_ended_is_still_unmeasured(graph, server):
    assert (await server.call("stop", {}))["stopped"] is True
    assert (await server.call("send_action_goal", {"action_name": "/mystery/stir"}))["success"]
    answer = await server.call("stop", {})
    assert answer["stopped"] is None
    assert "/mystery/stir" in answer["warnings"][0]


@scenario(sites={"/left": [Car, lambda site: site.graph.remove("/left/odom")], "/right": [Car]})
async def test_the_odometry_of_a_base_that_has_left_does_not_measure_another(graph, server):
    graph.begin_fault("unsubscribed", "/right/drive", 200)
    await asyncio.sleep(100)
    assert [each["measured_by"] for each in (await server.ok("get_capabilities"))["components"]] == [[]]


@scenario(Base, Gimbal)
async def test_a_base_that_leaves_during_a_change_of_mode_is_not_taken_to_be_at_rest(graph, server):
    await server.ok("configure_target", mode="readonly")
    graph.act(graph.parts[0].drive_from_elsewhere)
    graph.begin_fault("unsubscribed", "/cmd_vel", 10)
    assert (await server.call("stop", {}))["stopped"] is not True


@scenario(Base, lambda site: Unknown(site, has_twist=True))
async def test_another_twist_topic_does_not_become_the_base_when_that_leaves(graph, server):
    graph.begin_fault("unsubscribed", "/cmd_vel", 100)
    await asyncio.sleep(25)
    await server.fails("CAPABILITY_UNAVAILABLE", "no base", "move", direction="rotate_left", angle_deg=10)
    assert not graph.record.received


@scenario(lambda site: Base(site, has_odometry=False), Gimbal)
async def test_a_base_without_odometry_that_has_left_is_not_taken_to_be_at_rest(graph, server):
    graph.begin_fault("unsubscribed", "/cmd_vel", 10)
    assert (await server.call("stop", {}))["stopped"] is not True
    await asyncio.sleep(5)
    assert (await server.call("stop", {}))["stopped"] is not True


@scenario(lambda site: JointController(site, "lift", "velocity", 1))
async def test_joint_states_that_are_silent_from_the_start_keep_a_joint_still(graph, server):
    graph.begin_fault("silent", "/joint_states", 100)
    turning = {"topic": "/lift_controller/commands", "message": {"data": [0.1]}}
    await server.fails("SENSOR_STALE", "no reading", "publish_message", **turning)
    assert not graph.record.received
