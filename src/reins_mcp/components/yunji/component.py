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
    kind = "yunji"
    precedence = 50
    families = ("base", "chassis")
    emergency_warning = (
        "Tell the person: this emergency stop frees the motors, so the chassis will roll on a slope."
    )
    release_names = (CANCEL.name, JOY, RELEASE.name)
    _statuses: Feed | None = None

    @classmethod
    def known(cls, robot: Robot) -> Sequence[Component]:
        return [cls(robot, _LAYOUT, [POSE])] if robot.settings.target.is_yunji else []

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        await read_layouts(survey)  # Read before the chassis claims its topic, so that it shows as a base.
        return cls.known(robot)

    @classmethod
    def checks(cls, robot: Robot) -> Sequence[Check]:
        own = (health.interlocks, health.status_stream, health.self_test, health.markers, health.obstacles)
        return (*own, health.network_loss) if robot.settings.target.is_yunji else ()

    def open_backend(self) -> Backend:
        return ChassisNavigation(self)

    def claims(self, write: Write) -> bool:
        return write.name == JOY or write.name in SERVICES

    def check(self, write: Write) -> None:
        if write.name == JOY:
            super().check(write)

    def check_direction(self, velocity: Velocity) -> None:
        interlocks.check_direction(velocity)

    async def check_ready(self, *, needs_charge: bool = True) -> None:
        status = await read_status(self.robot)
        interlocks.check_start(status, self.robot.settings.safety, needs_charge=needs_charge)
        self._statuses = await open_status(self.robot)

    async def open_probe(self) -> Probe | None:
        return Probe(self._obstacle_distance, self.robot.settings) if await can_probe(self.robot) else None

    async def _obstacle_distance(self, point: Point) -> float:
        assert self._statuses, "check_ready() comes first"
        at = latest_status(self._statuses, self.robot.settings.safety).current_pose
        x, y, _ = Transform.planar(at.x, at.y, at.theta).apply((*point, 0))
        distance_m = (await distances_from(self.robot, (x, y))).obstacle_m
        self.robot.recorder.note_probe(point, distance_m)
        return distance_m

    def following(self) -> AbstractContextManager[object]:
        return self._statuses.listening(lambda _: None) if self._statuses else nullcontext()

    def monitor(self) -> None:
        assert self._statuses, "check_ready() comes first"
        with as_safety_stop():
            _require_may_go_on(latest_status(self._statuses, self.robot.settings.safety))

    async def explain_refusal(self) -> None:
        """A refused velocity can come before the status that explains it."""
        status = await read_status(self.robot)
        with as_safety_stop():
            _require_may_go_on(status)

    def stop_writes(self) -> Sequence[StopStep]:
        return HALT

    def finish_writes(self) -> Sequence[StopStep]:
        return (ZERO,)

    def emergency_writes(self) -> Sequence[StopStep]:
        return (*HALT, ENGAGE)

    async def measure_rest(self) -> bool | None:
        """A task that is only waiting or paused would set off again."""
        return all_at_rest(await asyncio.gather(is_without_task(self.robot), super().measure_rest()))

    async def is_emergency_stopped(self) -> bool:
        return (await read_status(self.robot)).is_stopped

    async def confirm_emergency_stop(self) -> None:
        if not await status_shows(self.robot, lambda status: status.soft_estop_state):
            raise RobotError("The chassis took the emergency stop, but does not show it as on.")

    async def check_release(self) -> None:
        interlocks.check_release(await read_status(self.robot), self.robot.settings.safety)

    async def release(self, handle: Handle) -> None:
        await self.robot.gate.send_stop(Stop(self))
        if not await is_without_task(self.robot):
            raise RobotError("The chassis still has a task, which would resume, so its stop was left on.")
        await self.check_release()
        await handle.call(RELEASE, _RELEASE_SEC)
        if not await status_shows(self.robot, lambda status: not status.soft_estop_state):
            raise RobotError("The chassis took the release, but still shows its emergency stop as on.")

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"commands": [JOY, *SERVICES]}

    async def robot_state(self) -> dict[str, Any]:
        status = await read_status(self.robot)
        shown = status.model_dump(exclude={"current_pose", "power_percent"}, exclude_none=True)
        return {"chassis": shown, **({"emergency_stop": True} if status.is_stopped else {})}


def _require_may_go_on(status: Status) -> None:
    interlocks.check_may_move(status)
    interlocks.check_no_task(status)
