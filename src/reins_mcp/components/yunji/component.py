"""The kind `yunji`: a chassis, which is a base and its own navigation.

Its emergency stop only pauses a task, so a cancel and a zero come before both setting and releasing it.
"""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from reins_mcp.components.base.interface import DrivenBase, Layout, Probe, read_layouts
from reins_mcp.components.navigation.interface import Backend, Navigator
from reins_mcp.components.yunji import health, interlocks
from reins_mcp.components.yunji.navigation import ChassisNavigation
from reins_mcp.components.yunji.queries import (
    can_probe,
    distances_from,
    is_without_task,
    latest_status,
    open_status,
    read_status,
    status_shows,
)
from reins_mcp.errors import RobotError, as_safety_stop
from reins_mcp.links.writes import StopStep, Write
from reins_mcp.links.yunji.api import CANCEL, ENGAGE, HALT, JOY, RELEASE, SERVICES, ZERO
from reins_mcp.links.yunji.session import NODE, POSE
from reins_mcp.links.yunji.status import Status
from reins_mcp.messages.geometry import Point, Transform
from reins_mcp.messages.velocity import TWIST, Velocity
from reins_mcp.robot.component import Check, Component
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.actuator import all_at_rest
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.stop import Stop

_LAYOUT = Layout("chassis", {JOY: TWIST}, (JOY,), frozenset({NODE}), is_default=True)
_RELEASE_SEC = 15


class Chassis(DrivenBase, Navigator):
    """A Yunji chassis: a base with its own navigation, interlocks and software emergency stop."""

    kind = "yunji"
    precedence = 50
    rest_groups = ("base", "chassis")
    emergency_warning = (
        "Tell the person: this emergency stop frees the motors, so the chassis will roll on a slope."
    )
    release_names = (CANCEL.name, JOY, RELEASE.name)
    _statuses: Feed | None = None

    @classmethod
    def known(cls, robot: Robot) -> Sequence[Component]:
        """The one chassis if the target is a Yunji, so that it can be stopped before any discovery."""
        return [cls(robot, _LAYOUT, [POSE])] if robot.settings.target.is_yunji else []

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """The chassis that the target implies. Nothing has to be searched for."""
        await read_layouts(survey)  # Read before the chassis claims its topic, so that it shows as a base.
        return cls.known(robot)

    @classmethod
    def checks(cls, robot: Robot) -> Sequence[Check]:
        """The checks in `yunji.health`, if the target is a Yunji."""
        own = (health.interlocks, health.status_stream, health.self_test, health.markers, health.obstacles)
        return (*own, health.network_loss) if robot.settings.target.is_yunji else ()

    def open_backend(self) -> Backend:
        """A back end that uses the chassis' own navigation."""
        return ChassisNavigation(self)

    def claims(self, write: Write) -> bool:
        """Whether the write goes to the velocity topic or to one of the chassis' command services."""
        return write.name == JOY or write.name in SERVICES

    def check(self, write: Write) -> None:
        """Apply a base's speed limits to velocities. Service calls pass."""
        if write.name == JOY:
            super().check(write)

    def check_direction(self, velocity: Velocity) -> None:
        """Raise CapabilityUnavailableError for anything but driving forward or backward and turning."""
        interlocks.check_direction(velocity)

    async def check_ready(self, *, needs_charge: bool = True) -> None:
        """Raise for an emergency stop, a fault, a task or a low battery. Then subscribe to the status."""
        status = await read_status(self.robot)
        interlocks.check_start(status, self.robot.settings.safety, needs_charge=needs_charge)
        self._statuses = await open_status(self.robot)

    async def open_probe(self) -> Probe | None:
        """A probe that uses the chassis' distance query, or None if its firmware has none."""
        return Probe(self._obstacle_distance, self.robot.settings) if await can_probe(self.robot) else None

    async def _obstacle_distance(self, point: Point) -> float:
        assert self._statuses, "check_ready() comes first"
        at = latest_status(self._statuses, self.robot.settings.safety).current_pose
        x, y, _ = Transform.planar(at.x, at.y, at.theta).apply((*point, 0))
        distance_m = (await distances_from(self.robot, (x, y))).obstacle_m
        self.robot.recorder.note_probe(point, distance_m)
        return distance_m

    def following(self) -> AbstractContextManager[object]:
        """Stay subscribed to the status that `check_ready` opened."""
        return self._statuses.listening(lambda _: None) if self._statuses else nullcontext()

    def monitor(self) -> None:
        """Raise SafetyStopError if the status is stale, or shows an emergency stop, a fault or a task."""
        assert self._statuses, "check_ready() comes first"
        with as_safety_stop():
            _require_may_go_on(latest_status(self._statuses, self.robot.settings.safety))

    async def explain_refusal(self) -> None:
        """Read the status anew and raise what it shows, since a refusal can arrive before its status."""
        status = await read_status(self.robot)
        with as_safety_stop():
            _require_may_go_on(status)

    def stop_writes(self) -> Sequence[StopStep]:
        """Cancel the navigation task and command zero velocity."""
        return HALT

    def finish_writes(self) -> Sequence[StopStep]:
        """Only a zero velocity, with no cancel."""
        return (ZERO,)

    def emergency_writes(self) -> Sequence[StopStep]:
        """The stop, and then the request that sets the software emergency stop."""
        return (*HALT, ENGAGE)

    async def measure_rest(self) -> bool | None:
        """Whether it stands still and has no task. A task that is waiting or paused would set off again."""
        return all_at_rest(await asyncio.gather(is_without_task(self.robot), super().measure_rest()))

    async def is_emergency_stopped(self) -> bool:
        """Whether the status shows the hardware or the software emergency stop as on."""
        return (await read_status(self.robot)).is_emergency_stopped

    async def confirm_emergency_stop(self) -> None:
        """Raise RobotError unless the status shows the software emergency stop as on within 3 s."""
        if not await status_shows(self.robot, lambda status: status.soft_estop_state):
            raise RobotError("The chassis took the emergency stop, but does not show it as on.")

    async def check_release(self) -> None:
        """Raise if the hardware emergency stop is on or the battery is low."""
        interlocks.check_release(await read_status(self.robot), self.robot.settings.safety)

    async def release(self, handle: Handle) -> None:
        """Cancel any task so that none resumes, release the software emergency stop, and verify that."""
        await self.robot.gate.send_stop(Stop(self))
        if not await is_without_task(self.robot):
            raise RobotError("The chassis still has a task, which would resume, so its stop was left on.")
        await self.check_release()
        await handle.call(RELEASE, _RELEASE_SEC)
        if not await status_shows(self.robot, lambda status: not status.soft_estop_state):
            raise RobotError("The chassis took the release, but still shows its emergency stop as on.")

    def describe(self) -> dict[str, Any]:
        """The usual description, with the chassis' services among its commands."""
        return super().describe() | {"commands": [JOY, *SERVICES]}

    async def robot_state(self) -> dict[str, Any]:
        """The chassis' status without its pose and charge, and `emergency_stop` if one is on."""
        status = await read_status(self.robot)
        shown = status.model_dump(exclude={"current_pose", "power_percent"}, exclude_none=True)
        return {"chassis": shown, **({"emergency_stop": True} if status.is_emergency_stopped else {})}


def _require_may_go_on(status: Status) -> None:
    interlocks.check_may_move(status)
    interlocks.check_no_task(status)
