"""A base as the gate sees it: its limits, its stop, and how a velocity becomes its message."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from reins_mcp.components.base.layout import Layout
from reins_mcp.components.base.probe import Probe
from reins_mcp.errors import CapabilityUnavailableError, SafetyRejectedError
from reins_mcp.links.writes import Message, Publish, StopStep, Write
from reins_mcp.messages.velocity import VELOCITY_TYPES, Velocity
from reins_mcp.robot.component import Component
from reins_mcp.robot.odometry_state import describe_motion, rest_by_odometry, unknown_motion
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.speed_limits import check_speed
from reins_mcp.safety.actuator import Actuator

# Too slow to move anything, but passed on by a driver that drops a velocity of exactly zero.
_NEARLY_ZERO = Velocity(vx=1e-6)


class MobileBase(Component):
    """A ground base that is driven by velocity commands. `odometry` lists its odometry topics."""

    rest_groups: ClassVar[tuple[str, ...]] = ("base",)
    carries_robot = True
    grant_class = "base moves"
    drops_zero = False
    """Whether its driver ignores a zero velocity, as Unitree's go2_ros2_sdk does."""

    def __init__(self, robot: Robot, layout: Layout, odometry: Sequence[str]) -> None:
        super().__init__(robot, layout.name, layout.input_topics)
        self.layout, self.measured_by = layout, tuple(odometry)
        self.is_own, self.is_default = layout.is_own, layout.is_default
        self.has_listed_subscribers = bool(layout.drivers)
        self.frame = robot.settings.base.frame or ""
        """The frame of a stamped command."""

    def on(self, topic: str) -> Self:
        """A copy of this base that publishes its commands and its stop only on `topic`."""
        bound = copy.copy(self)
        bound.commands = (topic,)
        return bound

    @property
    def resources(self) -> frozenset[str]:
        """The base, every topic that reaches it, and its odometry topics."""
        return frozenset({f"the {self.name}", *self.layout.types, *self.measured_by})

    @property
    def warnings(self) -> Sequence[str]:
        """Sentences to show to the person who approves a motion of this base."""
        return ()

    def claims(self, write: Write) -> bool:
        """Whether the write goes to any topic that reaches this base, also through a mux."""
        return write.name in self.layout.types

    def forwards_to(self, other: Actuator) -> bool:
        """Whether its driver is a mux or a smoother of `other`.

        Until a base's real driver is in the graph, the last node before it looks like the driver.
        """
        return (
            isinstance(other, MobileBase)
            and self.layout.end in other.layout.types
            and bool(self.layout.drivers)
            and self.layout.drivers <= other.layout.forwarders
        )

    def encode(
        self, topic: str, velocity: Velocity, header: Mapping[str, Any], like: Message | None = None
    ) -> Publish:
        """The write that commands a velocity on `topic`.

        `like` is the caller's own message. A subclass keeps from it the fields that a velocity does not have.
        """
        type_name = self.layout.types[topic]
        velocity = _NEARLY_ZERO if self.drops_zero and not any(velocity) else velocity
        return Publish(topic, type_name, velocity.to_message(type_name, header))

    def decode(self, type_name: str, message: Message) -> Velocity:
        """The velocity that a message commands. Raises SafetyRejectedError for any other message type."""
        if type_name not in VELOCITY_TYPES:
            raise SafetyRejectedError(f"The {self.name} takes no {type_name}.", rule="type")
        return Velocity.from_message(type_name, message)

    def check(self, write: Write) -> None:
        """Refuse a velocity over the speed limits, or with a vertical, roll or pitch component."""
        velocity = self.decode(write.type, write.message)
        check_speed(velocity, self.robot.settings.safety)
        for axis, value in (
            ("linear.z", velocity.vz),
            ("angular.x", velocity.wx),
            ("angular.y", velocity.wy),
        ):
            if value:
                raise SafetyRejectedError(
                    f"{axis} is {value:g}, but Reins monitors only a base's motion in the ground plane.",
                    f"Leave it at zero. If {write.name} drives no base, correct that under `components:`.",
                    rule="base",
                    value=value,
                    limit=0,
                )

    def check_direction(self, velocity: Velocity) -> None:
        """Raise CapabilityUnavailableError if it cannot move that way."""

    def check_radius(self, radius_m: float) -> None:
        """Raise CapabilityUnavailableError if it cannot drive so tight a curve."""

    async def check_ready(self, *, needs_charge: bool = True) -> None:
        """Raise if the base's own interlocks forbid motion. It may subscribe to what `monitor` reads."""

    async def open_probe(self) -> Probe | None:
        """A `Probe` that watches for obstacles on a base with no lidar, or None if it offers none."""
        return None

    async def explain_refusal(self) -> None:
        """Called when the base has refused a velocity. Raise the cause, if the base reports one."""

    def stop_writes(self) -> Sequence[StopStep]:
        """A zero velocity on each command topic. It has no stamp, so it is stamped when it is sent."""
        return [zero for topic in self.commands for zero in self.zeros(topic)]

    def zeros(self, topic: str) -> Sequence[Publish]:
        """The zero velocity for a topic. For a driver that ignores zero, a tiny velocity comes first."""
        header, type_name = {"frame_id": self.frame}, self.layout.types[topic]
        zero = self.encode(topic, Velocity(), header)
        return (
            [zero, Publish(topic, type_name, Velocity().to_message(type_name, header))]
            if self.drops_zero
            else [zero]
        )

    async def measure_rest(self) -> bool | None:
        """Whether the odometry shows the base coming to rest. None if that is not measured."""
        return await rest_by_odometry(self.robot, self.measured_by)

    async def state(self, frame: str | None) -> dict[str, Any]:
        """The pose and the velocity by odometry. Raises if the odometry topic is ambiguous."""
        if len(self.measured_by) > 1:
            raise CapabilityUnavailableError(
                f"The odometry of the {self.name} could be any of {', '.join(self.measured_by)}.",
                "Ask the person to name it as odom_topic in the configuration.",
            )
        if not self.measured_by:
            return unknown_motion(f"The {self.name} has no odometry.")
        return await describe_motion(self.robot, self.measured_by[0], None, frame)
