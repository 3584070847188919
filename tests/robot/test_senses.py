"""Reading scans, transforms and pooled topics."""

import math

import pytest

from reins_mcp.components.base.scan_in_base_frame import ScanInBaseFrame
from reins_mcp.errors import SensorStaleError, TransformError
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.scan import beams
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot import feeds
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.transforms import TransformTree
from reins_mcp.settings.sections import Settings
from reins_mcp.toolsets.sense.lidar import describe_scan
from tests.support.sim import sim_robot
from tests.support.waiting import until

FORWARD, BACKWARD, LEFT = Velocity(vx=0.1), Velocity(vx=-0.1), Velocity(vy=0.1)


def scan(ranges, start=0, span=math.tau):
    limits = {"range_min": 0.1, "range_max": 10}
    return beams(
        {"angle_min": start, "angle_increment": span / (len(ranges) or 1), "ranges": ranges, **limits}
    )


def one_echo(degrees, distance):
    return scan([distance if index == degrees else math.inf for index in range(360)])


def test_the_lidars_mounting_decides_what_is_ahead():
    backwards = ScanInBaseFrame(one_echo(180, 1), Transform.planar(0.2, 0, math.pi))
    assert backwards.free_travel(FORWARD, 0.25) == pytest.approx(0.95)
    assert backwards.free_travel(BACKWARD, 0.25) == math.inf
    upside_down = ScanInBaseFrame(one_echo(270, 1), Transform(rotation=(1, 0, 0, 0)))
    assert upside_down.free_travel(LEFT, 0.25) == pytest.approx(0.75)
    assert ScanInBaseFrame(one_echo(90, 1), None).free_travel(FORWARD, 0.25) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("seen", "velocity", "why"),
    [
        (scan([2.0] * 180, -math.pi / 2, math.pi), BACKWARD, "does not cover"),
        (scan([0.0] * 360), Velocity(wz=1), "no valid beam"),
        (scan([]), FORWARD, "no valid beam"),
        (scan([math.nan] * 60 + [2.0] * 240 + [math.nan] * 60), FORWARD, "in the direction of travel"),
        (scan([None] + [2.0] * 359), FORWARD, "JSON"),
    ],
)
def test_what_the_scan_does_not_show_is_not_clear(seen, velocity, why):
    assert why in ScanInBaseFrame(seen, Transform()).blind_spot(velocity)


def test_where_the_carrier_sends_null_the_result_says_that_it_cannot_tell():
    described = describe_scan(scan([1.1, None, None, None, 2.5]))
    assert described["too_close_count"] is None
    assert "cannot tell whether they are too close, clear" in described["warnings"][0]
    assert "clear" not in {sector["status"] for sector in described["sectors"].values()}


def test_a_malformed_scan_is_an_error():
    with pytest.raises(SensorStaleError, match="malformed"):
        scan(["near"])


def edge(parent, child, pose):
    transform = {
        "translation": dict(zip("xyz", pose.translation, strict=True)),
        "rotation": dict(zip("xyzw", pose.rotation, strict=True)),
    }
    return {"header": {"frame_id": parent}, "child_frame_id": child, "transform": transform}


def test_a_transform_is_composed_through_the_common_ancestor():
    feed = Feed("/tf", "tf2_msgs/msg/TFMessage")
    edges = [
        edge("/odom", "base", Transform.planar(1, 0, math.pi / 2)),
        edge("base", "laser", Transform.planar(1, 0, 0)),
    ]
    feed.deliver(
        {"transforms": [*edges, edge("odom", "dock", Transform.planar(0, 1, 0)), edge("a", "b", Transform())]}
    )
    with TransformTree([feed]).following() as tree:
        pose = tree.lookup("dock", "/laser")
        assert (*pose.translation, pose.yaw) == pytest.approx((1, 0, 0, math.pi / 2))
        for frames, says in ((("odom", "lasr"), "Did you mean laser"), (("odom", "b"), "separate")):
            with pytest.raises(TransformError, match=says):
                tree.lookup(*frames)
        with pytest.raises(TransformError, match="old"):
            tree.lookup("odom", "laser", max_age_sec=0)


async def test_readers_share_one_subscription_which_is_dropped_when_idle(tmp_path, home, monkeypatch):
    async with sim_robot("ros2", tmp_path) as rig:
        robot = Robot(Settings.model_validate({"target": rig.target}), home)
        readings = [await robot.feeds.read("/odom", 30) for _ in range(20)]
        assert all(readings)
        with (await robot.feeds.open("/scan")).listening(readings.append):
            monkeypatch.setattr(feeds, "IDLE_SEC", 0)
            await robot.feeds.drop_idle()
        assert robot.link.subscriptions == ["/scan"]

        async def operations():
            sent = [
                frame for frame in (await rig.command("frames"))["frames"] if frame.get("topic") == "/odom"
            ]
            return [frame["op"] for frame in sent] if len(sent) > 1 else None

        assert await until(operations) == ["subscribe", "unsubscribe"]
        await robot.close()
