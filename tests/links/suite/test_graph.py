import pytest

from tests.support.waiting import until


def spelt(rig, name):
    return name.replace("/", "/msg/") if rig.ros_version == 2 else name


async def test_the_listings_agree_with_the_robot(server, rig):
    topics = (await server.ok("list_topics", filter="ODOM"))["topics"]
    assert {"name": "/odom", "type": spelt(rig, "nav_msgs/Odometry")} in topics
    assert "/robot" in (await server.ok("list_nodes"))["nodes"]
    listed = await server.ok("list_services")
    assert "/enable" in listed["services"] and "/count" in listed["actions"]
    assert not [name for name in listed["services"] if name.endswith(("/get_loggers", "/list_parameters"))]
    summary = await server.resource("robot://graph-summary")
    assert summary["ros_version"] == rig.ros_version
    assert summary["topics"]["/scan"] == spelt(rig, "sensor_msgs/LaserScan")
    assert "/count" in summary["actions"]


async def test_a_node_is_described_and_an_unknown_one_harms_nothing(server):
    assert "/robot" in (await server.fails("NOT_FOUND", "get_node_info", node="/robit"))["suggestions"]
    node = await server.ok("get_node_info", node="robot")
    assert "/chatter" in node["subscribing"] and "/enable" in node["services"]


async def test_interfaces_by_type_and_by_name(server, rig):
    scan = await server.ok("get_interface", type="/scan")
    assert scan["fields"]["ranges"] == "float32[]"
    twist = await server.ok("get_interface", type="geometry_msgs/Twist")
    assert twist["nested"][spelt(rig, "geometry_msgs/Vector3")]["x"] == "float64"
    assert (await server.ok("get_interface", type="/enable"))["request"] == {"data": "bool"}
    missing = await server.fails("NOT_FOUND", "get_interface", type="nav_msgs/Odometery")
    assert "Odometry" in missing["error"]


async def test_a_topic_has_its_ends_and_its_rate(server, rig):
    info = await server.ok("get_topic_info", topic="/scan")
    assert info["rate_hz"] > 2 and info["publishers"] and not info["problems"]
    silent = await server.ok("get_topic_info", topic="/chatter")
    assert silent["subscribers"][0]["node"] == "/robot"
    assert [problem["cause"] for problem in silent["problems"]] == ["no_publisher"]


async def test_a_long_array_is_summarised(server, rig):
    (scan,) = (await server.ok("echo_topic", topic="/scan"))["messages"]
    assert scan["ranges"]["length"] == 360 and len(scan["ranges"]["first"]) == 4


async def test_a_message_arrives_once_and_as_it_was_written(server, rig):
    text = 'é "$(x)" \\n'
    await server.ok("publish_message", topic="chatter", message={"data": text})
    await server.fails("INVALID_ARGUMENT", "publish_message", topic="/chatter", message={"date": "x"})
    assert [entry["message"] for entry in await until(lambda: rig.received("/chatter"))] == [{"data": text}]


async def test_two_publishers_of_static_transforms_both_show(server, rig):
    async def both():
        tree = await server.ok("get_tf_tree", duration_sec=0.5)
        return {"base_scan", "sonar"} <= set(tree["frames"])

    await rig.command("static", child="sonar")
    await until(both, "both static frames")
    result = await server.ok("get_tf_tree", source="sonar", target="base_link", duration_sec=0.5)
    assert result["frames"]["sonar"]["source"] == "static"
    assert result["transform"]["translation"] == pytest.approx({"x": 0.1, "y": 0, "z": 0.3})


async def test_a_best_effort_publisher_that_starts_late_is_picked_up(server, rig):
    async def is_listed():
        return (await server.ok("list_topics", filter="/late"))["count"]

    await rig.command("listen", topic="/late", type="std_msgs/Float64")
    await until(is_listed)
    await server.fails("TIMEOUT", "echo_topic", topic="/late", duration_sec=0.3)
    await rig.command("stream", topic="/late", rate_hz=20, best_effort=True, patient=False)
    assert (await server.ok("echo_topic", topic="/late"))["received"] == 1


async def test_a_warning_reaches_the_logs(server, rig):
    async def is_logged():
        await rig.command("warn", text="The left wheel is hot")
        return (await server.ok("get_logs", level="WARNING", node="robot", contains="wheel"))["logs"]

    (line,) = await until(is_logged)
    assert (line["node"], line["level"], line["message"]) == ("/robot", "warn", "The left wheel is hot")
    assert not (await server.ok("get_logs", level="error", contains="wheel"))["logs"]


async def test_no_call_that_kills_rosapi_is_made(server, rig):
    if rig.ros_version == 2 and rig.target["url"].startswith("ws"):
        await server.call("call_service", service="/rosapi/action_type")  # Older releases lack it.
        for service in ("message_details", "node_details", "get_param", "get_param_names", "delete_param"):
            await server.fails("INVALID_ARGUMENT", "call_service", service=f"/rosapi/{service}")
    await server.call("get_interface", type="/count")
    await server.call("get_interface", type="no_msgs/srv/Such")
    await server.call("get_param", param_name="no_such")
    await server.ok("get_node_info", node="/robot")


async def test_preflight_passes_and_then_names_a_rival(server, rig):
    async def findings():
        return {check["name"]: check for check in (await server.ok("preflight"))["checks"]}

    async def is_ready():
        checks = await findings()
        return all(check["status"] != "fail" for check in checks.values()) and checks

    async def names_the_rival():
        # ROS 2 can discover a publisher before the name of its node.
        rivals = (await findings())["rival_publishers"]
        return rivals["status"] == "fail" and "/rival" in rivals["detail"]

    checks = await until(is_ready, "preflight to pass")
    assert {checks[name]["status"] for name in ("link", "master", "clock_skew", "sensors")} == {"pass"}
    assert checks["network_loss"]["status"] == ("pass" if rig.target["url"].startswith("ssh") else "warn")
    assert all(check["remediation"] for check in checks.values() if check["status"] == "warn")
    assert not rig.velocities()
    await rig.command("rival", vx=0.05)
    await until(names_the_rival, "preflight to fail and to name /rival")
