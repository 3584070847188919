"""A chassis' own navigation, as a back end of `navigate`."""

import asyncio
import dataclasses
import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reins_mcp.components.navigation.interface import Backend, Destination, Places
from reins_mcp.components.yunji.chargers import Chargers
from reins_mcp.components.yunji.interlocks import check_may_move, check_no_task, check_start
from reins_mcp.components.yunji.markers import Markers
from reins_mcp.components.yunji.queries import (
    is_without_task,
    latest,
    latest_status,
    open_session,
    open_status,
    query,
    read_status,
)
from reins_mcp.components.yunji.task import Task, failure
from reins_mcp.errors import (
    BusyError,
    ReinsError,
    RobotError,
    SafetyStopError,
    TransformError,
)
from reins_mcp.links.writes import Request, Write
from reins_mcp.links.yunji.api import CANCEL, JOY, MOVE, MOVE_TYPE, is_sendable
from reins_mcp.links.yunji.control import ANSWER_SEC
from reins_mcp.links.yunji.session import POSE
from reins_mcp.links.yunji.status import BASE_FRAME, FRAME, Answer, Status
from reins_mcp.messages.geometry import Point, Transform, path_length, wrap_angle
from reins_mcp.robot.component import Component
from reins_mcp.robot.odometry import Odometry, comes_to_rest
from reins_mcp.robot.odometry_state import rest_timeout
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.stop import Stop

logger = logging.getLogger(__name__)

_MAY_BE_LOST, _POSE_CORRECTED = "02010", "02005"
_LOST_LATELY_SEC = 60
_PATH_POLL_SEC = 1
_SAME_POSE = 0.001


class _Route(Answer):
    distance: float


class _Path(Answer):
    path: list[tuple[float, float]]


class ChassisNavigation(Backend):
    """Sends goals to a Yunji chassis as move tasks, and follows them in its status."""

    name = "Yunji"
    frame = FRAME
    names = (MOVE, CANCEL.name, JOY)

    def __init__(self, chassis: Component) -> None:
        self.components, self.warnings = (chassis,), []
        self._robot, self._safety = chassis.robot, chassis.robot.settings.safety
        self._saw_the_end = False
        self._markers: dict[str | None, str | None] = {}
        """By a goal's place, the name under which it is sent."""

    async def places(self) -> Places:
        """The chassis' markers on the current floor."""
        return await Markers.read(self._robot)

    async def docks(self) -> Chargers:
        """The charger markers on the current floor."""
        return Chargers(self._robot, await Markers.read(self._robot))

    async def to_place(self, name: str, yaw: float | None = None) -> Destination:
        """The destination for a marker. A charger, with its own yaw, becomes a docking goal."""
        goal = await super().to_place(name, yaw)
        chargers = await (await self.docks()).known()
        return next((dock for dock in chargers if dataclasses.replace(dock, manoeuvre=None) == goal), goal)

    async def prepare(self, frames: Sequence[str] = ()) -> None:
        """Subscribe to the status and the pose. Raises TransformError for a frame but the map's or the
        base's.
        """
        if unknown := [frame for frame in frames if frame not in (FRAME, BASE_FRAME)]:
            raise TransformError(
                f"A Yunji chassis has no frame {unknown[0]}.",
                f"Give the goal and the geofence in {FRAME}, or the goal in {BASE_FRAME}.",
            )
        self._session = await open_session(self._robot)
        self._statuses = await open_status(self._robot)
        await self._robot.feeds.read(POSE, FIRST_MESSAGE_SEC)
        self._odometry = await self._robot.feeds.open(POSE)
        self._since = time.monotonic()
        self._floor = self._status().current_floor
        self.warnings = []
        if self._may_be_lost(self._since - _LOST_LATELY_SEC):
            self.warnings.append("Within the last minute the chassis said that it may be lost.")

    @contextmanager
    def following(self) -> Iterator[None]:
        """Stay subscribed to the status and the pose."""
        with self._statuses.listening(lambda _: None), self._odometry.listening(lambda _: None):
            yield

    def locate(self, frame: str) -> Transform:
        """The pose on the map from the latest status, or the identity for the base's own frame."""
        pose = self._status().current_pose
        return Transform() if frame == BASE_FRAME else Transform.planar(pose.x, pose.y, pose.theta)

    def is_on_base(self, frame: str) -> bool:
        """True only for the base's own frame, since the chassis has no TF tree."""
        return frame == BASE_FRAME

    async def plan(self, goal: Destination, start: Transform | None) -> list[Point] | None:
        """Store the path's length in `planned_m`, and return None.

        Before it moves, a chassis reports only the length of its path.
        """
        status = await read_status(self._robot)
        check_no_task(status)
        x, y = start.translation[:2] if start else (status.current_pose.x, status.current_pose.y)
        floor, self.planned_m = status.current_floor, None
        ends = {"start_x": x, "start_y": y, "goal_x": goal.x, "goal_y": goal.y}
        try:
            route = await query(self._robot, "/api/make_plan", **ends, start_floor=floor, goal_floor=floor)
            self.planned_m = _Route.read(route).distance
        except RobotError as error:  # Firmware before 0.9.6 cannot say.
            logger.debug("%s", error)
        return None

    async def check_ready(self) -> None:
        """Raise if an interlock forbids a start, or the chassis is already moving."""
        check_start(await read_status(self._robot), self._safety, needs_charge=self.needs_charge)
        if self._motion().is_moving:
            raise BusyError("The chassis is already moving.", "Call stop, and find out what drives it.")

    async def writes(self, goal: Destination) -> tuple[Write, ...]:
        """The move request: by marker name if the marker is at the checked pose, and otherwise by
        position.
        """
        self._markers[goal.place] = await self._find_marker(goal)
        return (self._request(goal),)

    def _request(self, goal: Destination) -> Request:
        if marker := self._markers[goal.place]:
            return Request(MOVE, MOVE_TYPE, {"marker": marker})
        return Request(MOVE, MOVE_TYPE, {"location": [goal.x, goal.y, wrap_angle(goal.yaw or 0)]})

    async def _find_marker(self, goal: Destination) -> str | None:
        """The goal's name, if the chassis lists it now at the very pose that was checked."""
        if goal.place is None:
            return None
        markers = await Markers.read(self._robot)
        place = await markers.require(goal.place)
        gap = math.dist((place.x, place.y), (goal.x, goal.y)) + abs(wrap_angle(place.yaw - (goal.yaw or 0)))
        by_name = gap < _SAME_POSE and is_sendable(place.name)
        if place.name in markers.chargers and not (by_name and goal.manoeuvre):
            self.warnings.append(
                f"{place.name!r} is a charger, but it is sent as a position, so the chassis will not dock."
            )
            return None
        return place.name if by_name else None

    async def drive(self, handle: Handle, goal: Destination) -> None:
        """Request the move, and follow its task in the status until it ends. Raises unless it succeeds."""
        before = self._status()
        check_start(before, self._safety, needs_charge=False)
        began, self._saw_the_end = time.monotonic(), False
        reply = await handle.call(self._request(goal), ANSWER_SEC)
        task = Task(before, reply, self._markers[goal.place] or "")
        measuring = asyncio.create_task(self._measure_path())
        ending = None
        try:
            while not ending:
                if reading := await self._statuses.next(FIRST_MESSAGE_SEC):  # `monitor` handles silence.
                    ending = task.ending(Status.read(reading.message), time.monotonic() - began)
        finally:
            measuring.cancel()
        if task.was_seen:
            self._saw_the_end = True
            # A cancel now could rewrite the chassis' record of the task, or end somebody's next one.
            handle.has_finished = True
        else:
            await handle.watch(self._robot.gate.send_stop(Stop(*self.components)))
        if ending != "succeeded":
            raise failure(ending, self._session.notified(began))

    async def _measure_path(self) -> None:
        try:
            while True:
                await asyncio.sleep(_PATH_POLL_SEC)
                path = _Path.read(await query(self._robot, "/api/get_planned_path")).path
                self.remaining_m = path_length(path) or None
        except ReinsError as error:  # Progress then goes by the straight line.
            logger.debug("%s", error)
            self.remaining_m = None

    def monitor(self) -> float:
        """The speed in m/s. Raises for an emergency stop, a fault, a floor change or lost localization."""
        status = self._status()
        check_may_move(status)
        if status.current_floor != self._floor:
            raise SafetyStopError(
                f"The chassis says that it is on floor {status.current_floor}, but its goal is on floor "
                f"{self._floor}.",
                stop_reason="floor_changed",
            )
        if self._may_be_lost(self._since):
            raise SafetyStopError(
                "The chassis says that it may be lost, so neither its goal nor the geofence can be trusted.",
                "Ask the person to correct its pose on the chassis' own web page.",
                stop_reason="localization_lost",
            )
        return self._motion().speed_mps

    async def comes_to_rest(self) -> bool | None:
        """Whether the task has ended and the chassis stands still. None if that cannot be read."""
        robot, safety = self._robot, self._safety
        try:
            # A task that is only waiting or paused would set off again.
            if not self._saw_the_end and not await is_without_task(robot):
                return False
        except ReinsError:
            return None
        return await comes_to_rest(self._odometry, rest_timeout(safety), safety.odom_stale_sec)

    def _status(self) -> Status:
        return latest_status(self._statuses, self._safety)

    def _motion(self) -> Odometry:
        return Odometry.read(latest(self._odometry, self._safety))

    def _may_be_lost(self, since: float) -> bool:
        codes = [str(notice.get("code")) for notice in self._session.notified(since)]
        return [code for code in codes if code in (_MAY_BE_LOST, _POSE_CORRECTED)][-1:] == [_MAY_BE_LOST]
