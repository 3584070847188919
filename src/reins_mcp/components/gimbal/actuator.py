"""A gimbal as the gate sees it: its limits, its monitors and its stop."""

import asyncio
import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Self

from reins_mcp.components.gimbal.axes import (
    COMMAND_TYPE,
    RATE,
    SILENT_SEC,
    AxisState,
    axes_of,
    axis_comes_to_rest,
    read_axes,
)
from reins_mcp.components.gimbal.limits import check_command
from reins_mcp.errors import SafetyRejectedError, SafetyStopError, SensorStaleError
from reins_mcp.links.writes import Publish, StopStep, Write
from reins_mcp.robot.component import Component
from reins_mcp.robot.controllers import require_running
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.actuator import all_at_rest

_BEYOND_LIMIT_RAD = 0.05


class GimbalActuator(Component):
    """An rm-controls gimbal that takes rm_msgs/GimbalCmd on `topic`."""

    rest_groups = ("gimbal",)
    grant_class = "gimbal moves"
    keeps_command_when_inactive = True

    def __init__(self, robot: Robot, name: str, topic: str, topics: Mapping[str, str]) -> None:
        super().__init__(robot, name, [topic])
        self.topic = topic
        self.measured_by = tuple(axis.position_topic for axis in axes_of(topics, topic))
        self.states: Mapping[str, AxisState] = {}
        """The state of each axis, as `sensed` read it."""
        self.stamp: Callable[[Publish], Publish] = lambda write: write
        """Gives the write that ends a signal the stamp that the signal's other messages have."""

    async def sensed(self) -> Self:
        """A copy for one command, with `states` read. Raises unless the controller runs and reports."""
        sensed = copy.copy(self)
        sensed.states, _ = await asyncio.gather(
            read_axes(self.robot, self.topic), require_running(self.robot, self.topic)
        )
        for state in sensed.states.values():
            if state.feed and state.setpoint is None:
                raise SensorStaleError(
                    f"{state.feed.topic} is silent, so the gimbal's controller would not act on "
                    "a command now.",
                    "Call preflight, which looks for the usual causes.",
                )
        return sensed

    def check(self, write: Write) -> None:
        """Refuse any type but GimbalCmd, and a command beyond the URDF's limits of the axes in `states`."""
        if write.type != COMMAND_TYPE:
            raise SafetyRejectedError(f"The {self.name} takes no {write.type}.", rule="type")
        check_command(write.message, self.states)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Stay subscribed to the state topic of each axis."""
        with ExitStack() as stack:
            for state in self.states.values():
                if state.feed:
                    stack.enter_context(state.feed.listening(lambda _: None))
            yield

    def monitor(self) -> None:
        """Raise SafetyStopError if an axis stops reporting, or its setpoint moves out past a joint limit."""
        for state in self.states.values():
            if state.feed is None or state.setpoint is None:
                continue
            reading = state.feed.latest
            if reading is None or reading.age_sec > max(
                SILENT_SEC, self.robot.settings.safety.sensor_stale_sec
            ):
                raise SafetyStopError(
                    f"{state.feed.topic} has fallen silent, so the gimbal cannot be watched.",
                    "Check that its controller runs. preflight looks for the usual causes.",
                    stop_reason="feedback_stale",
                )
            # In TRACK mode another node chooses the angles.
            before, now = (
                _beyond(state, angle) for angle in (state.setpoint, reading.message["set_point"] or 0)
            )
            if state.joint and now > before + _BEYOND_LIMIT_RAD:
                raise SafetyStopError(
                    f"The setpoint of {state.joint.name} is {now:.2f} rad beyond its limits.",
                    stop_reason="joint_limit",
                )

    def stop_writes(self) -> Sequence[StopStep]:
        """Zero rates in RATE mode, which hold the current setpoint."""
        return (self._zero_rates,)

    def finish_writes(self) -> Sequence[StopStep]:
        """Zero rates, stamped like the other messages of a signal."""
        return (self.stamp(self._zero_rates),)

    @property
    def _zero_rates(self) -> Publish:
        """The command that holds the current setpoint. An all-zero TRAJ command would be a move."""
        return Publish(self.topic, COMMAND_TYPE, {"mode": RATE, "rate_yaw": 0.0, "rate_pitch": 0.0})

    async def measure_rest(self) -> bool | None:
        """Whether the setpoint and the measured angle of every axis stop changing. None if unknown."""
        feeds = [await self.robot.feeds.open(topic) for topic in self.measured_by]
        return all_at_rest(await asyncio.gather(*map(axis_comes_to_rest, feeds)))


def _beyond(state: AxisState, angle_rad: float) -> float:
    low, high = state.joint.bounds if state.joint else (-math.inf, math.inf)
    position = math.remainder(angle_rad - state.heading, math.tau)
    return max(low - position, position - high, 0)
