import base64
import time

import pytest

from tests.support.names import every_tool_of
from tests.support.robots import motions, until_moving, until_stopped
from tests.support.sim import sim_robot

NAVIGATION = {"action_name": "/navigate_to_pose", "action_type": "nav2_msgs/action/NavigateToPose"}


async def test_every_tool(tmp_path):
    async with (
        sim_robot("ros2", tmp_path, "--unstamped") as rig,
        every_tool_of("rosbridge-mcp", 11, rig, tmp_path) as server,
    ):
        for step in (graph, snapshots, perception, services, publishing, actions):
            await step(rig, server)


async def graph(rig, server):
    assert {"name": "/scan", "type": "sensor_msgs/msg/LaserScan"} in (await server.ok("list_topics"))[
        "topics"
    ]
    assert "/rosapi" in (await server.ok("list_nodes"))["nodes"]
    assert "/controller_manager/list_controllers" in (await server.ok("list_services"))["services"]
    assert "/rosapi/topics" in (await server.ok("list_services", filter="rosapi"))["services"]


async def snapshots(rig, server):
    began = time.monotonic()
    odometry = {"topic": "/odom", "msg_type": "nav_msgs/msg/Odometry"}
    result = await server.ok("get_topic_snapshot", **odometry, count=2, timeout=60)
    assert time.monotonic() - began < 30, "it waited for the timeout"
    assert (result["topic"], result["requested"], result["timed_out"]) == ("/odom", 2, False)
    assert result["received"] == len(result["messages"]) == 2
    result = await server.call("get_topic_snapshot", topic="/cmd_vel", timeout=0.2)
    assert (result["requested"], result["received"], result["timed_out"], result["messages"]) == (
        1,
        0,
        True,
        [],
    )


async def perception(rig, server):
    tf = await server.ok("get_tf_tree", timeout=2.0)
    assert (tf["roots"], tf["tree"]["map"], tf["frame_count"]) == (["map"], ["odom"], len(tf["frames"]) + 1)
    laser = tf["frames"]["base_scan"]
    assert (laser["parent"], laser["source"], laser["rotation"]["w"]) == ("base_link", "static", 1)
    assert laser["translation"]["x"] == pytest.approx(-0.064)
    assert tf["frames"]["base_footprint"]["source"] == "dynamic"

    camera = {"topic": "/camera/image_raw", "timeout": 100}
    facts = await server.ok("get_camera_image", **camera)
    assert {"topic": camera["topic"], "format": "jpeg", "width": 320, "height": 240}.items() <= facts.items()
    assert (facts["encoding"], facts["size_bytes"] > 1000) == ("rgb8", True)
    image = (await server.client.call_tool("get_camera_image", camera)).content[0]
    assert base64.b64decode(image.data).startswith(b"\xff\xd8")


async def services(rig, server):
    result = await server.ok(
        "call_service", service="/rosapi/topic_type", args={"topic": "/scan"}, timeout=20
    )
    assert (result["service"], result["values"]) == (
        "/rosapi/topic_type",
        {"type": "sensor_msgs/msg/LaserScan"},
    )

    await server.fails("TIMEOUT", "call_service", service="/slow", timeout=0.3)
    await server.ok("call_service", service="/slow", wait_sec=0)
    status = await server.ok("get_connection_status")
    assert (status["url"], status["connected"], status["readonly"]) == (rig.target["url"], True, False)
    assert (status["pending_service_calls"], "/tf" in status["active_subscriptions"]) == (1, True)
    assert 0 < time.time() - status["connected_since_unix"] < 180


async def publishing(rig, server):
    twist = {"linear": {"x": 0.1, "y": 0.0, "z": 0.0}, "angular": {"x": 0.0, "y": 0.0, "z": 0.2}}
    result = await server.ok(
        "publish_message", topic="/cmd_vel", msg_type="geometry_msgs/msg/Twist", message=twist
    )
    assert (result["published"], result["topic"], result["type"]) == (
        True,
        "/cmd_vel",
        "geometry_msgs/msg/Twist",
    )
    assert motions(rig)[-1][1:] == (0.1, 0, 0.2)
    await until_stopped(rig)


def goal(x):
    pose = {"position": {"x": x}, "orientation": {"w": 1}}
    return {"pose": {"header": {"frame_id": "map"}, "pose": pose}}


async def actions(rig, server):
    result = await server.ok(
        "send_action_goal", **NAVIGATION, goal=goal(0.5), timeout=500, wait_for_result=True
    )
    assert (result["action"], result["status"], result["status_text"]) == (
        "/navigate_to_pose",
        4,
        "succeeded",
    )
    assert (result["values"]["error_code"], bool(result["goal_id"])) == (0, True)
    assert "distance_remaining" in result["last_feedback"]
    assert (await rig.command("state"))["x"] == pytest.approx(0.5, abs=0.06)

    sent = await server.ok("send_action_goal", **NAVIGATION, goal=goal(4.3), wait_for_result=False)
    assert sent["result_pending"] is True
    await until_moving(rig)
    result = await server.ok("cancel_action_goal", action_name="/navigate_to_pose", goal_id=sent["goal_id"])
    assert (result["cancel_sent"], result["action"], result["goal_id"]) == (
        True,
        "/navigate_to_pose",
        sent["goal_id"],
    )
    await until_stopped(rig)
    assert (await rig.command("state"))["x"] < 3
