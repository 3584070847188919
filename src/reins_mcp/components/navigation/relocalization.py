"""Telling the robot where it is."""

import dataclasses
import math
import time
from contextlib import suppress
from typing import Any

from reins_mcp.errors import InvalidArgumentError, RobotError, TransformError
from reins_mcp.links.writes import Message, Publish, Request
from reins_mcp.messages.geometry import Transform, wrap_angle
from reins_mcp.robot.component import base_resources
from reins_mcp.robot.odometry import Odometry, describe_pose
from reins_mcp.robot.raw.unknown import UnknownTarget
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.robot.transforms import frame_name
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step

RELOCALIZING = "It changes where the robot believes it is, and so moves the geofence and every place."
_SERVICE_TYPES = (
    *("nav2_msgs/srv/SetInitialPose", "nav2_msgs/srv/LoadMap", "nav_msgs/srv/LoadMap", "nav_msgs/srv/SetMap"),
    *("robot_localization/srv/SetPose", "slam_toolbox/srv/DeserializePoseGraph"),
)
# AMCL's are of the type Empty.
_SERVICE_NAMES = ("/global_localization", "/reinitialize_global_localization")
_ADOPTION_SEC, _ADOPTED_M, _ADOPTED_RAD = 5, 0.5, 0.5
_SAME_M, _SAME_RAD = 0.02, 0.02
_TF_WAIT_SEC = 1


def read_pose(header: Message, pose: Message) -> tuple[str, Transform, bool]:
    """Parse a header and a Pose into the frame, the transform, and whether an orientation was given."""
    if not (frame := frame_name(header.get("frame_id", ""))):
        raise InvalidArgumentError("The pose has no header.frame_id.", "Give its frame, such as map.")
    given = pose.get("orientation", {})
    rotation = dict.fromkeys("xyzw", 0.0) | (given if any(given.values()) else {"w": 1.0})
    position = dict.fromkeys("xyz", 0.0) | pose.get("position", {})
    try:
        return (
            frame,
            Transform.from_message({"position": position, "orientation": rotation}),
            any(given.values()),
        )
    except ValueError as error:
        raise InvalidArgumentError(f"The pose is not usable: {error}.") from error


def relocalizing_call(robot: Robot, request: Request, duration_sec: float | None) -> Job | None:
    """The job for a raw call, if its service relocalizes the robot."""
    if request.type not in _SERVICE_TYPES and not request.name.endswith(_SERVICE_NAMES):
        return None
    owner = robot.discovery.owner(request)
    job = (owner if isinstance(owner, UnknownTarget) else UnknownTarget(robot, request)).plain_job(
        request, duration_sec
    )
    job.step = dataclasses.replace(
        job.step,
        summary=f"{job.step.summary} {RELOCALIZING}",
        resources=base_resources(robot),
        never_granted=True,
        needs_token=RELOCALIZING,
    )
    return job


class Relocalization(Job):
    """Publishes an initial pose. Succeeds when TF shows the robot there, and no longer where it was."""

    def __init__(self, robot: Robot, write: Publish) -> None:
        self._robot, self._write = robot, write
        given = write.message.get("pose", {}).get("pose", {})
        self._frame, self._pose, _ = read_pose(write.message.get("header", {}), given)
        x, y, _ = self._pose.translation
        self.step = Step(
            summary=f"Tell the robot on {write.name} that it is at ({x:.2f}, {y:.2f}) in {self._frame}, "
            f"facing {math.degrees(self._pose.yaw):.0f}°. {RELOCALIZING}",
            category="relocalizations",
            names=(write.name,),
            writes=(write,),
            components=robot.discovery.owners(write),
            resources=base_resources(robot),
            moves=False,
            never_granted=True,
            needs_token=RELOCALIZING,
        )
        self._published = False
        self._before: Transform | None = None
        self._seen: Transform | None = None

    async def run(self, handle: Handle) -> None:
        """Publish the pose, and raise RobotError unless TF shows the robot there within 5 s."""
        odometry = await self._robot.discovery.require("odometry")
        feed = await self._robot.feeds.open(odometry.topic, odometry.type)
        await self._robot.feeds.read(odometry.topic, FIRST_MESSAGE_SEC)
        async with self._robot.transforms() as tree:
            with suppress(TransformError):
                if feed.latest:
                    await tree.wait(self._frame, (now := Odometry.read(feed.latest)).frame, _TF_WAIT_SEC)
                    self._before = tree.lookup(self._frame, now.frame) @ now.pose
            await handle.publish(self._write)
            await handle.flush()
            self._published = True
            deadline = time.monotonic() + _ADOPTION_SEC
            while time.monotonic() < deadline:
                if reading := await feed.next(1):
                    now = Odometry.read(reading)
                    with suppress(TransformError):
                        self._seen = tree.lookup(self._frame, now.frame) @ now.pose
                if self._is_adopted():
                    return
        raise RobotError(
            f"The pose was published, but after {_ADOPTION_SEC} s TF does not show the robot there.",
            "A localizer ignores a pose that is not in its map's frame. get_logs may say more.",
        )

    def _is_adopted(self) -> bool:
        if self._seen is None:
            return False
        allowed_m, allowed_rad = _ADOPTED_M, _ADOPTED_RAD
        if self._before:
            # Its old pose may be near too. A localizer that took the new one has gone most of the way.
            was_m, was_rad = self._gap(self._before)
            if was_m > _SAME_M and was_m >= was_rad:
                allowed_m = min(allowed_m, max(was_m / 2, _SAME_M))
            else:
                allowed_rad = min(allowed_rad, max(was_rad / 2, _SAME_RAD))
        gap_m, gap_rad = self._gap(self._seen)
        return gap_m < allowed_m and gap_rad < allowed_rad

    def _gap(self, pose: Transform) -> tuple[float, float]:
        distance = math.dist(pose.translation[:2], self._pose.translation[:2])
        return distance, abs(wrap_angle(pose.yaw - self._pose.yaw))

    def report(self) -> dict[str, Any]:
        """Whether the pose was published, and the pose that TF showed last."""
        pose = self._seen and describe_pose(self._seen, self._frame)
        return {
            "published": self._published,
            "topic": self._write.name,
            "type": self._write.type,
            "pose": pose,
        }
