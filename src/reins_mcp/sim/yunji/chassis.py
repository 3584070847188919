"""The chassis' motion: its tasks, its joystick and its two emergency stops."""

import asyncio
import math
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from reins_mcp.errors import NoSolutionError
from reins_mcp.sim.floorplan import Points
from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.base import Base
from reins_mcp.sim.parts.battery import Battery
from reins_mcp.sim.parts.docking import STAGING
from reins_mcp.sim.parts.path_follower import PathFollower
from reins_mcp.sim.places import PLACES
from reins_mcp.sim.ros.geometry import Pose
from reins_mcp.sim.yunji.replies import Parameters, RefusedError, Reply, number

FLOOR = 1
_CHARGER = 11
NO_FAULT = "00000000"
_JOY_SEC, _JOY_MPS, _JOY_RPS = 0.5, 0.5, 1.0
_STATUS_LAG_SEC = 0.25
_ENDINGS = {
    "succeeded": ("01002", "info", "The move task is finished."),
    "failed": ("01003", "warning", "The move task failed."),
    "canceled": ("01004", "info", "The move task is canceled."),
}


class Marker(NamedTuple):
    """A named place on the chassis' map. `key` is its type: 11 is a charging dock."""

    pose: Pose
    floor: int = FLOOR
    key: int = 0


class Chassis(Part):
    """The state and motion commands of the chassis. A refused command raises `RefusedError`.

    A move task continues after its client has left, only pauses during an emergency stop, and appears in the
    status 0.25 s late.
    """

    dialects = ("yunji",)

    def start(self) -> None:
        """Look up the base, the path follower and the battery, and start the timer of the `rival` order."""
        self.notify: Callable[[Reply], None] = lambda notification: None
        self._base, self._follower = self.sim.part(Base), self.sim.part(PathFollower)
        self._battery = self.sim.part(Battery)
        self._driving: asyncio.Task[None] | None = None
        self._resets = 0
        self.sim.clock.every(0.1, self._repeat_other_client)

    def reset(self) -> None:
        """Drop the task, release both emergency stops, clear faults, and restore the default markers."""
        self._resets += 1
        self._pause()
        places = {} if self.sim.options.map else {**PLACES, "前台": (1.0, 1.0, 1.57)}
        self.markers = {name: Marker(Pose(*pose)) for name, pose in places.items()}
        if dock := self._battery.dock:
            self.markers["dock"] = Marker(dock, key=_CHARGER)
        self._docks = False
        self.path: list[list[float]] = []
        self.is_old = False
        self._goal: Pose | None = None
        self._task: Reply = {"move_status": "idle", "move_target": "", "task_id": ""}
        self._shown = self._task
        self._stops = {"soft": False, "hard": False}
        self._error_code = NO_FAULT
        self._joy_until = 0.0
        self._other_client_speed: float | None = None

    @property
    def pose(self) -> Pose:
        """Where the chassis believes it is on the map."""
        x, y, yaw = self._base.start_pose.then(self._base.odometry)
        return Pose(x, y, math.remainder(yaw, math.tau))

    def status(self) -> Reply:
        """Return the results of `/api/robot_status`."""
        x, y, theta = (round(value, 4) for value in self.pose)
        return {
            **{key: value for key, value in self._shown.items() if key != "task_id" or not self.is_old},
            "running_status": "running" if self._shown["move_status"] == "running" else "idle",
            "move_retry_times": 0,
            "charge_state": self._battery.is_charging,
            "soft_estop_state": self._stops["soft"],
            "hard_estop_state": self._stops["hard"],
            "estop_state": self._is_emergency_stopped,
            "power_percent": round(self._battery.percent),
            "current_pose": {"x": x, "y": y, "theta": theta},
            "current_floor": FLOOR,
            "error_code": self._error_code,
        }

    def velocity(self) -> Reply:
        """Return the `robot_velocity` data: `linear` in m/s and `angular` in rad/s."""
        return dict(zip(("linear", "angular"), (round(v, 4) for v in self._base.velocity), strict=True))

    def joy_control(self, given: Parameters) -> Reply:
        """Handle `/api/joy_control`: drive at a clamped velocity for 0.5 s, overriding any move task."""
        linear, angular = number(given.get("linear_velocity")), number(given.get("angular_velocity"))
        if self._is_emergency_stopped:
            raise RefusedError("REQUEST_DENIED", "Emergency stop")
        self._joy(linear, angular)
        return {}

    def move(self, given: Parameters) -> Reply:
        """Handle `/api/move`: start a task to a `marker` or a `location`, unless one is already running."""
        if "location" in given:
            values = [number(value) for value in given["location"].split(",")]
            if len(values) != 3:
                raise RefusedError("INVALID_REQUEST", "location is x,y,theta")
            goal, target = Pose(*values), ""
        elif (target := given.get("marker", "")) in self.markers:
            goal = self.markers[target].pose
        else:
            raise RefusedError("INVALID_REQUEST", "Marker Not Found")
        if self._goal or self._is_emergency_stopped or not self._follower.active:
            raise RefusedError("BUSY_NOW" if self._goal else "REQUEST_DENIED")
        self._goal, task_id = goal, uuid.uuid4().hex
        self._docks = bool(target) and self.markers[target].key == _CHARGER
        self._show(move_status="running", move_target=target, task_id=task_id)
        self._tell("01001", "info", "The move task is started.")
        self._resume()
        return {} if self.is_old else {"task_id": task_id}

    def cancel(self, given: Parameters) -> Reply:
        """Handle `/api/move/cancel`. It succeeds even if there is no task."""
        if self._goal:
            self._pause()
            self._end("canceled")
        return {}

    def estop(self, given: Parameters) -> Reply:
        """Handle `/api/estop`: set or release the software emergency stop. Releasing resumes the task."""
        if given.get("flag") not in ("true", "false"):
            raise RefusedError("INVALID_REQUEST", "flag is true or false")
        self._set_stops(soft=given["flag"] == "true")
        return {}

    def state(self) -> dict[str, Any]:
        """Return the true task status, without the reporting delay, and both emergency stops."""
        return {"move_status": self._task["move_status"], **self._stops}

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `estop`, `marker`, `notify`, `fault`, `rival` (another joystick client) and `firmware`."""
        return {
            "estop": self._set_stops,
            "marker": self._add_marker,
            "notify": self._tell,
            "fault": lambda code: setattr(self, "_error_code", code or NO_FAULT),
            "rival": lambda vx: setattr(self, "_other_client_speed", vx),
            "firmware": lambda old: setattr(self, "is_old", old),
        }

    @property
    def _is_emergency_stopped(self) -> bool:
        return any(self._stops.values())

    def _add_marker(
        self, name: str, x: float, y: float, yaw: float = 0, floor: int = FLOOR, key: int = 0
    ) -> None:
        self.markers[name] = Marker(Pose(x, y, yaw), floor, key)

    def _set_stops(self, **stops: bool) -> None:
        before = self._is_emergency_stopped
        self._stops |= stops
        if self._is_emergency_stopped and not before:
            self._pause()
            self._base.drive(0, 0)
            self._tell("02003", "info", "The emergency stop is on.")
        elif before and not self._is_emergency_stopped:
            self._tell("02004", "info", "The emergency stop is off.")
            self._resume()

    def _repeat_other_client(self) -> None:
        if self._other_client_speed is not None and not self._is_emergency_stopped:
            self._joy(self._other_client_speed, 0)

    def _joy(self, linear: float, angular: float) -> None:
        until = self._joy_until = self.sim.clock.elapsed() + _JOY_SEC
        self._base.drive(min(max(linear, -_JOY_MPS), _JOY_MPS), min(max(angular, -_JOY_RPS), _JOY_RPS))

        def lapse() -> None:
            if self._joy_until == until:
                self._base.drive(0, 0)

        self.sim.clock.after(_JOY_SEC, lapse)

    def _drive(self, linear: float, angular: float) -> None:
        """The joystick outranks a task."""
        if self.sim.clock.elapsed() >= self._joy_until:
            self._base.drive(linear, angular)

    def _pause(self) -> None:
        if self._driving:
            self._driving.cancel()
            self._driving = None

    def _resume(self) -> None:
        if self._goal:
            self._driving = asyncio.create_task(self._go(self._goal))

    async def _go(self, goal: Pose) -> None:
        def report(_: Pose, rest: Points) -> None:
            self.path = rest[::-4][::-1].round(3).tolist()

        try:
            if self._battery.is_docked:
                await self._follower.approach_slowly(self.pose.then(STAGING), lambda: self.pose, self._drive)
            end = goal.then(STAGING) if self._docks else goal
            await self._follower.follow(
                await self._follower.plan(self.pose, end), end.yaw, lambda: self.pose, self._drive, report
            )
            if self._docks:  # It reports success whether or not it then charges.
                await self._follower.approach_slowly(goal, lambda: self.pose, self._drive)
        except NoSolutionError as error:
            if error.data["why"] == "FAILED_TO_MAKE_PROGRESS":
                self._tell("01006", "warning", "The robot may be trapped.")
            else:
                self._tell("01007", "warning", "There is no path to the goal.")
            self._end("failed")
        else:
            self._end("succeeded")

    def _end(self, move_status: str) -> None:
        self._goal, self.path = None, []
        self._show(move_status=move_status)
        self._tell(*_ENDINGS[move_status])

    def _show(self, **changes: str) -> None:
        task = self._task = self._task | changes
        resets = self._resets

        def catch_up() -> None:
            if resets == self._resets:
                self._shown = task

        self.sim.clock.after(_STATUS_LAG_SEC, catch_up)

    def _tell(self, code: str, level: str, description: str) -> None:
        data = {"data": {"target": self._task["move_target"]}} if code.startswith("01") else {}
        self.notify(
            {"type": "notification", "code": code, "level": level, "description": description, **data}
        )
