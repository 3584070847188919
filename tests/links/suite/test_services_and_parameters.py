import pytest

from tests.support.client import reins


async def test_a_service_is_called_with_a_checked_request(server, rig):
    result = await server.ok("call_service", service="enable", args={"data": True})
    assert result["values"] == {"success": True, "message": "done"}
    await server.fails("INVALID_ARGUMENT", "call_service", service="/enable", args={"date": True})
    assert "/enable" in (await server.fails("NOT_FOUND", "call_service", service="/enabel"))["suggestions"]
    assert [entry["message"] for entry in rig.received("/enable")] == [{"data": True}]


async def test_a_slow_service_times_out_and_delays_no_other_call(server, rig):
    result = await server.fails("TIMEOUT", "call_service", service="/slow", timeout_sec=0.5)
    assert "may still take effect" in result["note"]
    await server.ok("call_service", service="/enable")


async def test_a_parameter_has_its_range_and_description(server):
    result = await server.ok("get_param", param_name="max_speed", node="/robot")
    assert (result["value"], result["description"]) == (0.5, "In m/s")
    assert result["range"] == {"min": 0, "max": 2}
    assert (await server.ok("get_param", param_name="/robot/max_speed"))["value"] == 0.5
    assert {"max_speed", "retries"} <= set((await server.ok("get_param", node="robot"))["parameters"])
    assert "/robot" in str(await server.ok("get_param"))
    await server.fails("NOT_FOUND", "get_param", param_name="max_sped", node="/robot")


async def test_a_write_is_read_back(server):
    which = {"param_name": "max_speed", "node": "/robot"}
    assert (await server.ok("set_param", **which, value=2, dry_run=True))["previous"] == 0.5
    result = await server.ok("set_param", **which, value=1)
    assert (result["previous"], result["value"]) == (0.5, 1)
    assert (await server.ok("get_param", **which))["value"] == 1
    await server.ok("set_param", **which, value=0.5)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [("max_speed", 5, "range"), ("retries", 7, "ignored"), ("retries", "x", "type")],
)
async def test_a_write_that_does_not_take_is_a_failure(server, name, value, reason):
    before = await server.ok("get_param", param_name=name, node="/robot")
    result = await server.call("set_param", param_name=name, node="/robot", value=value)
    assert not result["success"]
    assert reason in result["error"]
    assert await server.ok("get_param", param_name=name, node="/robot") == before


async def test_an_array_of_doubles_is_read_and_written(server, rig):
    """Through rosapi, this kills it on ROS 2."""
    name = "/plain/gains" if rig.ros_version == 1 else "/robot/gains"
    result = await server.ok("set_param", param_name=name, value=[3, 4.5])
    assert (result["previous"], result["value"]) == ([1, 2], [3, 4.5])
    await server.ok("set_param", param_name=name, value=[1, 2])
    await server.ok("list_nodes")


async def test_what_only_one_version_has(server, rig):
    if rig.ros_version == 2:
        result = await server.fails("ROBOT_ERROR", "set_param", param_name="/robot:serial", value="B2")
        assert "read-only" in result["error"]
        return
    result = await server.ok(
        "set_param", param_name="/plain", value={"label": "é $(x)", "deep": {"on": True}}
    )
    assert result["value"] == {"gains": [1, 2], "label": "é $(x)", "deep": {"on": True}}
    assert "reads it again" in result["warnings"][0]
    await server.fails("INVALID_ARGUMENT", "set_param", param_name="/plain/label/below", value=1)


async def test_readonly_allows_the_known_reads_and_nothing_else(rig, tmp_path):
    read = "/robot/list_parameters" if rig.ros_version == 2 else "/rosapi/nodes"
    read = "/robot/get_loggers" if rig.ros_version == 1 and not rig.target["url"].startswith("ws") else read
    async with reins(rig, tmp_path, mode="readonly") as server:
        assert (await server.ok("call_service", service=read))["values"]
        await server.ok("get_param", param_name="/robot/max_speed")
        await server.fails("PERMISSION_DENIED", "call_service", service="/enable")
        await server.fails("PERMISSION_DENIED", "set_param", param_name="/robot/max_speed", value=1)
        await server.fails("PERMISSION_DENIED", "send_action_goal", action_name="/count")
    assert not [entry for entry in rig.received() if entry["name"].startswith(("/enable", "/count"))]
