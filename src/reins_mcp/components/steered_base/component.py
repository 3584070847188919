"""The kind `steered_base`. A velocity and a steering angle are related by the bicycle model."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from reins_mcp.components.base.interface import BaseOptions, DrivenBase, Layout, read_layouts, read_wiring
from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.links.writes import Message, Publish, StopStep, Write
from reins_mcp.messages.velocity import ACKERMANN_TYPES, Velocity
from reins_mcp.robot.component import Component
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.limits import require_at_most
from reins_mcp.settings.sections import Positive

# That of a 1:10 car. A longer vehicle turns more slowly than Reins then reckons.
_ASSUMED_WHEELBASE_M = 0.33


class SteeredOptions(BaseOptions):
    """The settings of a `steered_base` entry under `components:`."""

    wheelbase_m: Positive | None = None
    """The distance between the axles. By default 0.33, and every motion warns that it is assumed."""
    max_steering_rad: Annotated[Positive, Field(le=1.5)] = 0.6
    """The largest steering angle that may be sent."""


class SteeredBase(DrivenBase):
    """A car-like base that takes AckermannDrive commands, directly or through a Twist converter."""

    kind = "steered_base"
    precedence = 55
    options_type = SteeredOptions

    def __init__(self, robot: Robot, layout: Layout, odometry: Sequence[str]) -> None:
        super().__init__(robot, layout, odometry)
        given = layout.options
        self._options = given if isinstance(given, SteeredOptions) else SteeredOptions(topic=layout.end)
        self._wheelbase_m = self._options.wheelbase_m or _ASSUMED_WHEELBASE_M
        self._converted: list[str] = []
        """The Twist topics that a converter turns into its commands."""

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """Find the bases whose driver takes Ackermann commands, and those configured as this kind."""
        wiring, found = await read_wiring(survey), []
        for layout in await read_layouts(survey):
            if layout.is_steered or isinstance(layout.options, SteeredOptions):
                found.append(base := await cls.of_layout(robot, survey, layout))
                if not wiring.mux_before(layout.end):
                    base._converted = [
                        topic for topic, kind in layout.types.items() if kind not in ACKERMANN_TYPES
                    ]
        return found

    @property
    def warnings(self) -> Sequence[str]:
        """A warning that the wheelbase is assumed, unless it is configured."""
        assumed = (
            f"The wheelbase is assumed to be {_ASSUMED_WHEELBASE_M:g} m, so a curve may be wider than Reins "
            f"predicts. Set wheelbase_m under components.{self.name}."
        )
        return () if self._options.wheelbase_m else (assumed,)

    def encode(
        self, topic: str, velocity: Velocity, header: Mapping[str, Any], like: Message | None = None
    ) -> Publish:
        """On an Ackermann topic, convert the velocity to a speed and a steering angle within the limit.

        With `like`, that message is kept and only its speed is replaced.
        """
        if (type_name := self.layout.types[topic]) not in ACKERMANN_TYPES:
            return super().encode(topic, velocity, header)
        most = self._options.max_steering_rad
        angle = math.atan(self._wheelbase_m * velocity.wz / velocity.vx) if velocity.vx else 0.0
        drive = (
            {"steering_angle": min(max(angle, -most), most) + 0.0}
            if like is None
            else copy.copy(_drive(like))
        )
        drive["speed"] = velocity.vx
        message = {"header": dict(header), "drive": drive} if type_name.endswith("Stamped") else drive
        return Publish(topic, type_name, message)

    def decode(self, type_name: str, message: Message) -> Velocity:
        """Convert an Ackermann message's speed and steering angle to a forward speed and a yaw rate."""
        if type_name not in ACKERMANN_TYPES:
            return super().decode(type_name, message)
        speed, angle = (_number(_drive(message).get(key, 0)) for key in ("speed", "steering_angle"))
        return Velocity(vx=speed, wz=speed * math.tan(angle) / self._wheelbase_m + 0.0)

    def check(self, write: Write) -> None:
        """Also refuse a steering angle over `max_steering_rad`."""
        if write.type in ACKERMANN_TYPES:
            angle = abs(_drive(write.message).get("steering_angle", 0))
            rule = f"components.{self.name}.max_steering_rad"
            require_at_most("A steering angle", angle, self._options.max_steering_rad, "rad", rule)
        super().check(write)

    def check_direction(self, velocity: Velocity) -> None:
        """Raise CapabilityUnavailableError for a sideways move or a turn on the spot."""
        if velocity.vy or (velocity.wz and not velocity.vx):
            raise CapabilityUnavailableError(
                f"The {self.name} cannot {'move sideways' if velocity.vy else 'turn on the spot'}: it has "
                "Ackermann steering, so it turns only while it rolls forward or backward.",
                "Use forward, backward, arc_left or arc_right, or use navigate.",
            )

    def check_radius(self, radius_m: float) -> None:
        """Raise CapabilityUnavailableError for a radius under the vehicle's minimum turning radius."""
        if radius_m < (least := self._wheelbase_m / math.tan(self._options.max_steering_rad)):
            raise CapabilityUnavailableError(
                f"The {self.name} cannot steer a radius of {radius_m:g} m: its tightest is {least:.2f} m.",
                "Give a wider radius, or correct wheelbase_m and max_steering_rad under `components:`.",
            )

    def stop_writes(self) -> Sequence[StopStep]:
        """Zero the command topics, and also a converter's input, since it may repeat its last Twist."""
        return [
            zero for topic in dict.fromkeys([*self.commands, *self._converted]) for zero in self.zeros(topic)
        ]


def _drive(message: Message) -> Message:
    drive: Message = message.get("drive", {}) if message.keys() & {"drive", "header"} else message
    return drive


def _number(value: float | None) -> float:
    """A carrier gives None for a number that is not finite."""
    return float(value) if value is not None and math.isfinite(value) else math.nan
