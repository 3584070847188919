"""What Nav2 and move_base have in common: an action, TF, odometry and AMCL."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

from reins_mcp.components.base.interface import MobileBase, open_base
from reins_mcp.components.navigation.backend import Backend, Destination
from reins_mcp.components.navigation.grid import saved_places
from reins_mcp.components.navigation.localization import open_estimates
from reins_mcp.components.navigation.monitors import NavigationMonitors
from reins_mcp.components.navigation.places import Places
from reins_mcp.errors import (
    BusyError,
    CapabilityUnavailableError,
    CommandCancelledError,
    NotReadyError,
    ReinsError,
    SensorStaleError,
    TransformError,
)
from reins_mcp.links.goal_state import Outcome
from reins_mcp.links.writes import Goal, Message, Write
from reins_mcp.messages.geometry import Point, Transform
from reins_mcp.messages.names import namespace
from reins_mcp.robot.component import Component
from reins_mcp.robot.goal_status import has_goal
from reins_mcp.robot.odometry import comes_to_rest
from reins_mcp.robot.odometry_state import rest_timeout
from reins_mcp.safety.handle import Handle

_STATUS_SEC = 0.3
"""How long a server's status may still list a goal that has ended."""


class RosBackend(Backend):
    """The base class of back ends that send goals to a ROS action. It monitors the first of `bases`."""

    pose_field: str
    """The field of the goal that holds its PoseStamped."""
    type: str
    """The type of its action."""

    def __init__(self, navigation: Component, action: str, bases: Sequence[MobileBase]) -> None:
        self.robot = robot = navigation.robot
        self.action, self._bases, self.components = action, bases, (*bases, navigation)
        self.space = namespace(self.action)
        self.frame = robot.settings.navigation.frame
        self.names = (self.action,)
        self.warnings = []

    @abstractmethod
    async def ask_path(self, goal: Destination, start: Transform | None) -> list[Point] | None:
        """Ask the planner for a path. Returns and raises as `Backend.plan` does."""

    @abstractmethod
    def failure(self, outcome: Outcome) -> ReinsError:
        """The error to raise for an aborted goal."""

    async def check_active(self, goal: Destination) -> None:
        """Raise if the servers say that they take no goals."""

    async def places(self) -> Places:
        """The places that Reins stores for the current map."""
        return await saved_places(self.robot)

    async def prepare(self, frames: Sequence[str] = ()) -> None:
        """Subscribe to the base's sensors, wait for TF to reach each frame, and check AMCL's certainty."""
        robot = self.robot
        if not self._bases:
            raise CapabilityUnavailableError(
                "Reins has found no base to watch and stop, so it does not navigate.",
                "Start the base's driver, or set base.cmd_vel_topic.",
                capability="base",
            )
        base = self._bases[0]
        clock = await robot.clock()
        feeds = await open_base(robot, base.commands[0], needs_odometry=True)
        self._monitors = NavigationMonitors(base, feeds, clock, await robot.transform_tree())
        try:
            await self._monitors.wait_for(self.frame)
        except TransformError as error:
            raise NotReadyError(
                f"The robot is not localized in {self.frame}. {error}",
                "Ask the person to set its initial pose, or set navigation.frame if the map uses another "
                "frame.",
            ) from error
        self.frame = self._monitors.resolve(self.frame)
        for frame in frames:
            await self._monitors.wait_for(frame)
        self._monitors.estimates = await open_estimates(robot, self.space)
        self._monitors.check_certainty()

    def following(self) -> AbstractContextManager[object]:
        """Stay subscribed to TF and the odometry."""
        return self._monitors.following()

    def locate(self, frame: str) -> Transform:
        """The base's pose in a frame, from odometry and TF."""
        return self._monitors.pose_in(frame)

    def is_on_base(self, frame: str) -> bool:
        """Whether the frame is the base's own, or below it in the TF tree."""
        return self._monitors.is_on_base(frame)

    async def plan(self, goal: Destination, start: Transform | None) -> list[Point] | None:
        """Ask the planner for the path, after checking that the servers are active and have no goal."""
        await self.check_active(goal)
        # A request for a path would also displace the running goal's own.
        if await has_goal(self.robot, self.action):
            raise BusyError(f"{self.name} is already following a goal.", "Wait for it, or end it with stop.")
        return await self.ask_path(goal, start)

    async def check_ready(self) -> None:
        """Raise unless the base is at rest, charged and free, with fresh sensors. Warn if it has no lidar."""
        await self._monitors.prepare(needs_charge=self.needs_charge)
        self.obstacles = self._monitors.obstacles
        if self._monitors.feeds.scan is None:
            self.warn("The base has no lidar that Reins can see, so it may be navigating blind.")

    def warn(self, warning: str) -> None:
        """Add a warning to the summary and the result, unless it is already there."""
        self.warnings = list(dict.fromkeys([*self.warnings, warning]))

    def stamped(self, pose: Transform) -> Message:
        """A PoseStamped in the map's frame. Its zero stamp means the latest transform, on any clock."""
        position = dict(zip("xyz", pose.translation, strict=True))
        return {
            "header": {"stamp": 0, "frame_id": self.frame},
            "pose": {"position": position, "orientation": dict(zip("xyzw", pose.rotation, strict=True))},
        }

    def target(self, goal: Destination) -> Message:
        """The destination as a PoseStamped in the map's frame."""
        return self.stamped(goal.pose)

    def points(self, path: Message) -> list[Point]:
        """The x and y of each pose of a nav_msgs/Path. Raises SensorStaleError if it is malformed."""
        try:
            return [
                (float(at["x"]), float(at["y"]))
                for at in (each["pose"]["position"] for each in path["poses"])
            ]
        except (KeyError, TypeError) as error:
            raise SensorStaleError(f"The path from {self.name} is malformed: {error}.") from error

    def goal_for(self, goal: Destination) -> Goal:
        """The action goal for a destination, with any other fields that a raw goal had."""
        return Goal(self.action, self.type, {**(goal.extras or {}), self.pose_field: self.target(goal)})

    async def writes(self, goal: Destination) -> tuple[Write, ...]:
        """The one action goal, validated against the robot's definition of its type."""
        return (await (await self.robot.link.types()).conform(self.goal_for(goal)),)

    async def drive(self, handle: Handle, goal: Destination) -> None:
        """Send the action goal and wait for its result.

        Raises CommandCancelledError if another client cancelled or replaced it, and `failure` if it was
        aborted.
        """
        running = await handle.send_goal(self.goal_for(goal), self._on_feedback)
        outcome = await running.wait()
        handle.has_finished = True
        if outcome.status != "succeeded":
            await handle.sleep(_STATUS_SEC)
            self.is_taken_over = bool(await handle.watch(has_goal(self.robot, self.action)))
        if self.is_taken_over:
            raise CommandCancelledError(
                f"Another client of {self.name} replaced the goal, and its goal now drives the base.",
                "Wait for that goal to end, or end it with stop.",
                stop_reason="cancelled_by_another",
                status_text=outcome.status,
            )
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

    def _on_feedback(self, feedback: Message) -> None:
        # Nav2 says 0 until it has a path.
        self.remaining_m = feedback.get("distance_remaining") or None

    def now(self) -> float:
        """Seconds on the ROS clock, which may be simulated time."""
        return self._monitors.clock.now()

    def monitor(self) -> float:
        """Run the checks of `NavigationMonitors`, and return the speed by odometry in m/s."""
        return self._monitors.speed_mps()

    async def comes_to_rest(self) -> bool | None:
        """Whether the odometry shows the base coming to rest. None if it does not tell."""
        safety, odometry = self.robot.settings.safety, self._monitors.feeds.odometry
        assert odometry
        return await comes_to_rest(odometry, rest_timeout(safety), safety.odom_stale_sec)
