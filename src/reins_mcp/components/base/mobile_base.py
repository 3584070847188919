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

# Too slow to move anything, but passed on by a driver that drops a velocity of exactly zero.
_NEARLY_ZERO = Velocity(vx=1e-6)


class MobileBase(Component):
    families: ClassVar[tuple[str, ...]] = ("base",)
    carries_robot = True
    grant_class = "base moves"
    drops_zero = False
    """Whether its driver ignores a zero velocity, as Unitree's go2_ros2_sdk does."""

    def __init__(self, robot: Robot, layout: Layout, odometry: Sequence[str]) -> None:
        super().__init__(robot, layout.name, layout.entrances)
        self.layout, self.measured_by = layout, tuple(odometry)
        self.is_own, self.is_default = layout.is_own, layout.is_default
        self.has_listed_subscribers = bool(layout.drivers)
        self.frame = robot.settings.base.frame or ""
        """The frame of a stamped command."""

    def on(self, topic: str) -> Self:
        """This base for one command, which writes and stops on one of the topics that reach it."""
        bound = copy.copy(self)
        bound.commands = (topic,)
        return bound

    @property
    def resources(self) -> frozenset[str]:
        return frozenset({f"the {self.name}", *self.layout.types, *self.measured_by})

    @property
    def warnings(self) -> Sequence[str]:
        """What a person who approves a motion of it must know."""
        return ()

    def claims(self, write: Write) -> bool:
        return write.name in self.layout.types

    def encode(
        self, topic: str, velocity: Velocity, header: Mapping[str, Any], like: Message | None = None
    ) -> Publish:
        """The message for a velocity. `like` is a caller's own, from which to keep what a velocity lacks."""
        type_name = self.layout.types[topic]
        velocity = _NEARLY_ZERO if self.drops_zero and not any(velocity) else velocity
        return Publish(topic, type_name, velocity.to_message(type_name, header))

    def decode(self, type_name: str, message: Message) -> Velocity:
        if type_name not in VELOCITY_TYPES:
            raise SafetyRejectedError(f"The {self.name} takes no {type_name}.", rule="type")
        return Velocity.from_message(type_name, message)

    def check(self, write: Write) -> None:
        velocity = self.decode(write.type, write.message)
        check_speed(velocity, self.robot.settings.safety)
        for axis, value in (
            ("linear.z", velocity.vz),
            ("angular.x", velocity.wx),
            ("angular.y", velocity.wy),
        ):
            if value:
                raise SafetyRejectedError(
                    f"{axis} is {value:g}, but a base moves on the ground and Reins watches nothing else.",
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
        """Raise if interlocks of its own forbid a motion. It may subscribe to what `monitor` reads."""

    async def open_probe(self) -> Probe | None:
        """For a base with no scan: what watches for obstacles in its place, if anything can."""
        return None

    async def explain_refusal(self) -> None:
        """After it refused a velocity: raise the cause, if it tells one."""

    def stop_writes(self) -> Sequence[StopStep]:
        """A stop has no stamp, so that it is given the time at which it is sent."""
        return [zero for topic in self.commands for zero in self.zeros(topic)]

    def zeros(self, topic: str) -> Sequence[Publish]:
        header, type_name = {"frame_id": self.frame}, self.layout.types[topic]
        zero = self.encode(topic, Velocity(), header)
        return (
            [zero, Publish(topic, type_name, Velocity().to_message(type_name, header))]
            if self.drops_zero
            else [zero]
        )

    async def measure_rest(self) -> bool | None:
        return await rest_by_odometry(self.robot, self.measured_by)

    async def state(self, frame: str | None) -> dict[str, Any]:
        if len(self.measured_by) > 1:
            raise CapabilityUnavailableError(
                f"The odometry of the {self.name} could be any of {', '.join(self.measured_by)}.",
                "Ask the person to name it as odom_topic in the configuration.",
            )
        if not self.measured_by:
            return unknown_motion(f"The {self.name} has no odometry.")
        return await describe_motion(self.robot, self.measured_by[0], None, frame)
