"""What Nav2 and move_base have in common: an action, TF, odometry and AMCL."""

import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

from reins_mcp.errors import (
    BusyError,
    CapabilityUnavailableError,
    CommandCancelledError,
    NotReadyError,
    ReinsError,
    SensorStaleError,
    TransformError,
)
from reins_mcp.links.actions.track import Outcome
from reins_mcp.links.writes import Goal, Message, StopStep, Write
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.names import namespace
from reins_mcp.robot.base import stopper
from reins_mcp.robot.base.drive import rest_timeout
from reins_mcp.robot.base.odometry import comes_to_rest
from reins_mcp.robot.base.setup import open_base
from reins_mcp.robot.discovery.capability import Capability, require
from reins_mcp.robot.navigation.backend import Backend, Destination
from reins_mcp.robot.navigation.goals import has_goal
from reins_mcp.robot.navigation.grid import saved_places
from reins_mcp.robot.navigation.places import Places
from reins_mcp.robot.navigation.watch import NavigationWatch
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.geofence import Point
from reins_mcp.safety.handle import Handle

ESTIMATE_TYPE = "geometry_msgs/msg/PoseWithCovarianceStamped"
_ESTIMATE_WAIT_SEC = 1


class RosBackend(Backend):
    pose_field: str
    """The field of the goal that holds its PoseStamped."""

    def __init__(self, robot: Robot, navigation: Capability) -> None:
        self.robot = robot
        self.action, self.type = str(navigation.details["action"]), navigation.type
        self.space = namespace(self.action)
        self.frame = robot.settings.navigation.frame
        self.names = (self.action,)
        self.warnings = []

    @abstractmethod
    async def ask_path(self, goal: Destination) -> list[Point] | None:
        """The planner's answer, as for `plan`."""

    @abstractmethod
    def failure(self, outcome: Outcome) -> ReinsError:
        """The reason for an aborted goal."""

    async def check_active(self) -> None:
        """Raise if the servers say that they take no goals."""

    async def places(self) -> Places:
        return await saved_places(self.robot)

    async def prepare(self, frames: Sequence[str] = ()) -> None:
        robot, found = self.robot, await self.robot.discovery.current()
        self._zeros = await stopper.stop_steps(robot, found)
        if not self._zeros:
            require(found.findings["base"])
            raise CapabilityUnavailableError("Reins has found no base to watch and stop.")
        feeds = await open_base(robot, self._zeros[0].name, needs_odometry=True)
        self._watch = NavigationWatch(robot, feeds, await robot.clock(), await robot.transform_tree())
        try:
            await self._watch.wait_for(self.frame)
        except TransformError as error:
            raise NotReadyError(
                f"The robot is not localized in {self.frame}. {error}",
                "Ask the person to set its initial pose, or set navigation.frame if the map's "
                "frame is another.",
            ) from error
        for frame in frames:
            await self._watch.wait_for(frame)
        if found.survey.topics.get(topic := f"{self.space}/amcl_pose") == ESTIMATE_TYPE:
            feed = self._watch.estimates = await robot.feeds.open(topic, ESTIMATE_TYPE)
            if feed.latest is None:
                await feed.next(feed.opened + _ESTIMATE_WAIT_SEC - time.monotonic())
            self._watch.check_certainty()

    def following(self) -> AbstractContextManager[object]:
        return self._watch.following()

    def locate(self, frame: str) -> Transform:
        return self._watch.pose_in(frame)

    async def plan(self, goal: Destination) -> list[Point] | None:
        await self.check_active()
        # A request for a path would also displace the running goal's own.
        if await has_goal(self.robot, self.action):
            raise BusyError(f"{self.name} is already following a goal.", "Wait for it, or end it with stop.")
        return await self.ask_path(goal)

    async def check_ready(self) -> Sequence[StopStep]:
        await self._watch.prepare()
        self.obstacles = self._watch.obstacles
        if self._watch.feeds.scan is None:
            self.warn("The base has no lidar that Reins can see, so it may be navigating blind.")
        return self._zeros

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def stamped(self, pose: Transform) -> Message:
        """A zero stamp means the latest transform, whichever clock the robot is on."""
        position = dict(zip("xyz", pose.translation, strict=True))
        return {
            "header": {"stamp": 0, "frame_id": self.frame},
            "pose": {"position": position, "orientation": dict(zip("xyzw", pose.rotation, strict=True))},
        }

    def target(self, goal: Destination) -> Message:
        return self.stamped(Transform.planar(goal.x, goal.y, goal.yaw or 0.0))

    def points(self, path: Message) -> list[Point]:
        try:
            return [
                (float(at["x"]), float(at["y"]))
                for at in (each["pose"]["position"] for each in path["poses"])
            ]
        except (KeyError, TypeError) as error:
            raise SensorStaleError(f"The path from {self.name} is malformed: {error}.") from error

    def _goal(self, goal: Destination) -> Goal:
        return Goal(self.action, self.type, {**(goal.extras or {}), self.pose_field: self.target(goal)})

    async def writes(self, goal: Destination) -> tuple[Write, ...]:
        return (await (await self.robot.link.types()).conform(self._goal(goal)),)

    async def drive(self, handle: Handle, goal: Destination) -> None:
        running = await handle.send_goal(self._goal(goal), self._hear)
        outcome = await running.wait()
        if outcome.status == "canceled":
            raise CommandCancelledError(
                f"Another client of {self.name} cancelled or replaced the goal.",
                stop_reason="cancelled_by_another",
                status_text=outcome.status,
            )
        if outcome.status != "succeeded":
            error = self.failure(outcome)
            error.data |= {"stop_reason": "aborted", "status_text": outcome.status}
            raise error

    def _hear(self, feedback: Message) -> None:
        # Nav2 says 0 until it has a path.
        self.remaining_m = feedback.get("distance_remaining") or None

    def monitor(self) -> float:
        return self._watch.speed_mps()

    async def comes_to_rest(self) -> bool | None:
        safety, odometry = self.robot.settings.safety, self._watch.feeds.odometry
        if not (odometry and self.robot.link.connected):
            return None
        return await comes_to_rest(odometry, rest_timeout(safety), safety.odom_stale_sec)
