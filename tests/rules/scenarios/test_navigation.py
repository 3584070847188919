"""Navigation in graphs that are incomplete or that answer wrongly."""

import pytest

from reins_mcp.errors import RobotError
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.vehicles import Base, Navigation

GRID = "nav_msgs/msg/OccupancyGrid"
HERE = {"header": {"frame_id": "map"}, "pose": {"position": {"x": 1.0}}}


def navigating(site):
    Navigation(site, Base(site))


def grids(*topics):
    return lambda site: [site.graph.stream("/map_server", topic, GRID) for topic in topics]


def localizing(site):
    site.graph.subscribe(
        "/amcl", "/initialpose", "geometry_msgs/msg/PoseWithCovarianceStamped", lambda _: None
    )


@scenario(navigating, navigation={"action": "/navigate_to_poze", "map_topic": "/mop"})
async def test_a_configured_action_or_map_that_is_missing_is_named(graph, server):
    await server.fails("CAPABILITY_UNAVAILABLE", "/navigate_to_poze", "navigate", x=1, y=0)
    assert "/mop" in (await server.ok("get_capabilities"))["missing"]["map"]


@scenario(navigating, grids("/first", "/second"), navigation={"map_topic": "/second"})
async def test_the_configured_map_is_taken(graph, server):
    assert (await server.ok("get_capabilities"))["capabilities"]["map"]["topic"] == "/second"


@scenario(navigating, grids("/first", "/map"))
async def test_of_several_grids_the_one_named_map_is_taken(graph, server):
    assert (await server.ok("get_capabilities"))["capabilities"]["map"]["topic"] == "/map"


@scenario(navigating, grids("/first", "/second"))
async def test_of_two_grids_neither_is_guessed(graph, server):
    await server.fails("CAPABILITY_UNAVAILABLE", "/second", "get_map")


@scenario(navigating, lambda site: site.graph.remove("/cmd_vel"))
async def test_a_navigation_without_a_base_gets_no_goal(graph, server):
    await server.fails("CAPABILITY_UNAVAILABLE", "no base", "navigate", x=1, y=0)
    assert not commands(graph)


@pytest.mark.parametrize("type_name", ["nav2_msgs/action/Spin", "plant_msgs/action/Spin"])
@scenario(navigating)
async def test_a_behaviour_that_would_escape_the_limits_is_refused(graph, server, type_name):
    graph.definitions[type_name] = "float32 target_yaw\n---\n---\n"
    graph.offer_action("/behavior_server", "/spin", type_name, None, lambda *_: None)
    await server.fails("SAFETY_REJECTED", "bypass the limits", "send_action_goal", action_name="/spin")
    assert not commands(graph)


@scenario(sites={"/left": [navigating], "/right": [navigating]}, base={"cmd_vel_topic": "/left/cmd_vel"})
async def test_another_robot_s_navigation_gets_no_goal(graph, server):
    goal = {"action_name": "/right/navigate_to_pose", "goal": {"pose": HERE}}
    await server.fails("SAFETY_REJECTED", "not the navigation of", "send_action_goal", **goal)
    assert not commands(graph)


@scenario(navigating)
async def test_a_pose_that_no_navigation_reads_is_an_unknown_message(graph, server):
    graph.subscribe("/viewer", "/marker", "geometry_msgs/msg/PoseStamped", lambda _: None)
    await server.ok("publish_message", topic="/marker", message=HERE)
    assert [write.name for write in graph.record.received] == ["/marker"]


@pytest.mark.parametrize(
    ("pose", "words"),
    [({"pose": HERE["pose"]}, "frame_id"), (HERE | {"pose": {"orientation": {"w": 1e-200}}}, "not usable")],
)
@scenario(navigating)
async def test_a_goal_without_a_frame_or_a_rotation_is_refused(graph, server, pose, words):
    await server.fails("INVALID_ARGUMENT", words, "publish_message", topic="/goal_pose", message=pose)
    assert not commands(graph)


@scenario(navigating, localizing)
async def test_an_initial_pose_that_nothing_confirms_is_no_success(graph, server):
    graph.begin_fault("silent", "/odom", 100)
    pose = {"header": HERE["header"], "pose": {"pose": HERE["pose"]}}
    answer = await server.fails(
        "ROBOT_ERROR", "TF does not", "publish_message", topic="/initialpose", message=pose
    )
    assert (answer["published"], answer["pose"]) == (True, None)


@scenario(navigating, localizing)
async def test_no_signal_is_sent_as_an_initial_pose(graph, server):
    signal = {"field": "pose.pose.position.x", "waveform": "sine", "amplitude": 0.1, "duration_sec": 1}
    frame = {"header.frame_id": "map"}
    await server.fails(
        "INVALID_ARGUMENT",
        "cannot be driven",
        "inject_signal",
        topic="/initialpose",
        **signal,
        extra_fields=frame,
    )
    assert not commands(graph)


def planning(handle):
    return lambda site: site.graph.serve("/move_base", "/move_base/make_plan", "nav_msgs/srv/GetPlan", handle)


def fail(_):
    raise RobotError("The planner failed.")


@scenario(navigating, planning(lambda _: {"plan": {}}), ros_version=1)
async def test_a_malformed_path_is_not_set_off_on(graph, server):
    await server.fails("SENSOR_STALE", "malformed", "navigate", x=1, y=0)
    assert not commands(graph)


@scenario(navigating, planning(fail), ros_version=1, mode="real")
async def test_a_planner_that_fails_is_one_warning(graph, server):
    answer = await server.call("navigate", {"x": 1, "y": 0}, form=True)
    assert answer["warnings"].count("The planner failed.") == 1
    assert graph.parts[0].x == pytest.approx(1, abs=0.1)


@scenario(navigating)
async def test_a_navigation_whose_link_is_lost_is_not_called_stopped(graph, server):
    going = server.fails("ROBOT_UNREACHABLE", "may still be moving", "navigate", x=3, y=0)
    answer = await during(graph, going, lambda: graph.networks["server"].drop(5, holder_is_on_robot=False))
    assert answer["stopped"] is None
