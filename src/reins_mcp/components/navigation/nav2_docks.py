"""Nav2's docking server. It does not list its docks, so they are read from its parameters."""

import dataclasses
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from reins_mcp.components.navigation.backend import Destination, Docks
from reins_mcp.components.navigation.ros import RosBackend
from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError, NotFoundError, not_found
from reins_mcp.links.action_lookup import action_type
from reins_mcp.links.node_parameters import read_values
from reins_mcp.links.writes import Goal, Message
from reins_mcp.messages.geometry import Transform, wrap_angle
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.transforms import frame_name

DOCKING_SERVER = "docking_server"
_ACTIONS = {"dock": ("dock_robot", "DockRobot"), "undock": ("undock_robot", "UndockRobot")}
# Nav2's own defaults.
_STAGING_M, _STAGED_M, _STAGING_SEC, _UNDOCKING_SEC = -0.7, 0.5, 1000.0, 30.0
_ON_DOCK_M = 0.5
_SAVE_IT = 'Put the robot on its dock, and call save_place with the name "dock".'


class Nav2Docks(Docks):
    """The docks of Nav2's docking server: in its parameters, saved as places, or in its database file."""

    def __init__(self, backend: RosBackend, parameters: Mapping[str, Any], types: Mapping[str, str]) -> None:
        self._backend, self._parameters, self._types = backend, parameters, types
        # The server gives the pose of a dock as if the base drove onto it forward.
        self._about = math.pi if parameters.get("dock_backwards") else 0.0
        self.type_to_leave = ""
        """The type of dock that a raw goal to undock names."""

    @classmethod
    async def read(cls, robot: Robot, space: str, backend: RosBackend) -> Self:
        """Read the server's parameters. Raises CapabilityUnavailableError if it is not running."""
        if f"{space}/dock_robot" not in await (await robot.discovery.current()).survey.actions():
            raise CapabilityUnavailableError(
                f"Nav2's docking server is not running: there is no action {space}/dock_robot.",
                "Start opennav_docking. navigate takes the base near its dock without it.",
                capability="docking",
            )
        # Humble has the same actions in the package opennav_docking_msgs.
        told = await action_type(robot.link, f"{space}/dock_robot") or "nav2_msgs"
        types = {key: f"{told.partition('/')[0]}/action/{name}" for key, (_, name) in _ACTIONS.items()}
        return cls(backend, await read_values(robot.link, f"{space}/{DOCKING_SERVER}", ""), types)

    async def known(self) -> list[Destination]:
        """The docks in the server's parameters or, if it has none, the place named `dock`."""
        docks = []
        for name in self._parameters.get("docks", ()):
            if len(pose := self._parameters.get(f"{name}.pose", ())) == 3:
                frame = frame_name(self._parameters.get(f"{name}.frame", "map"))
                yaw, extras = wrap_angle(pose[2] + self._about), {"use_dock_id": True, "dock_id": name}
                docks.append(Destination(pose[0], pose[1], yaw, frame, name, extras, "dock"))
        if not docks:
            with suppress(NotFoundError):
                return [await self._place("dock")]
        return docks

    async def find(self, name: str | None) -> Destination:
        """Look for the name among the known docks, then the places. With no name, give the only dock.

        Any other name is left to the server's database, if it has one, and that dock's pose is not known.
        """
        known = await self.known()
        names = [str(dock.place) for dock in known]
        if name is None:
            if len(known) == 1:
                return known[0]
            if known:
                raise InvalidArgumentError("There are several docks.", f"Give dock: {', '.join(names)}.")
            raise InvalidArgumentError("Reins knows of no dock.", f"Give the dock's name. Or: {_SAVE_IT}")
        for dock in known:
            if str(dock.place).casefold() == name.casefold():
                return dock
        with suppress(NotFoundError):
            return await self._place(name)
        if not self._parameters.get("dock_database"):
            raise not_found("dock", repr(name), names, f"Give {' or '.join(names)}." if names else _SAVE_IT)
        extras = {"use_dock_id": True, "dock_id": name}
        return Destination(0, 0, 0, self._backend.frame, name, extras, "dock", has_pose=False)

    async def _place(self, name: str) -> Destination:
        return dataclasses.replace(await self._backend.to_place(name), manoeuvre="dock")

    def at(self, pose: Transform, frame: str, dock_type: str) -> Destination:
        """The dock that a raw goal gives by its pose."""
        (x, y, _), yaw = pose.translation, wrap_angle(pose.yaw + self._about)
        return Destination(x, y, yaw, frame, None, {"dock_type": dock_type}, "dock")

    def approach(self, dock: Destination, start: Transform) -> list[Destination]:
        """The staging pose, unless the base is already there, and then the dock.

        Reins has the navigator drive to the staging pose itself, so that this path is checked too.
        """
        staging = self._staging(dock.pose, self._type_of(dock))
        # The server counts a radian of heading as a metre. From a wrong heading it would drive a loop.
        away_m = math.dist(start.translation[:2], (staging.x, staging.y))
        miss = math.hypot(away_m, wrap_angle(start.yaw - staging.pose.yaw))
        if not dock.has_pose or miss < self._parameters.get("dock_prestaging_tolerance", _STAGED_M):
            return [dock]
        return [staging, dock]

    async def undock_goal(self, start: Transform) -> Destination:
        """The goal that undocks to the staging pose, with the type of the dock that the base is on.

        The type decides how far the base goes, and a server with several types forgets it when it restarts.
        """
        gaps = [
            (math.dist(start.translation[:2], (dock.x, dock.y)), self._type_of(dock))
            for dock in await self.known()
            if dock.frame == self._backend.frame
        ]
        gap_m, nearest = min(gaps, default=(math.inf, ""))
        plugin = self.type_to_leave or (nearest if gap_m < _ON_DOCK_M else "")
        return dataclasses.replace(
            self._staging(start, plugin), manoeuvre="undock", extras={"dock_type": plugin}
        )

    def _type_of(self, dock: Destination) -> str:
        return str((dock.extras or {}).get("dock_type") or self._parameters.get(f"{dock.place}.type", ""))

    def _staging(self, docked: Transform, plugin: str) -> Destination:
        plugin = plugin or next(iter(self._parameters.get("dock_plugins", ())), "")
        back_m = self._parameters.get(f"{plugin}.staging_x_offset", _STAGING_M)
        turn_rad = self._parameters.get(f"{plugin}.staging_yaw_offset", 0.0)
        pose = docked @ Transform.planar(0, 0, self._about) @ Transform.planar(back_m, 0, turn_rad)
        return Destination(*pose.translation[:2], pose.yaw, self._backend.frame)

    def goal_for(self, goal: Destination) -> Goal:
        """The DockRobot or UndockRobot goal. Every flag is set, because Nav2's defaults are true."""
        key, message = str(goal.manoeuvre), dict(goal.extras or {})
        if key == "undock":
            message["max_undocking_time"] = _UNDOCKING_SEC
        else:
            message |= {"max_staging_time": _STAGING_SEC, "navigate_to_staging_pose": not goal.has_pose}
            if not message.setdefault("use_dock_id", False):
                message["dock_pose"] = self._pose_of(goal)
        return Goal(f"{self._backend.space}/{_ACTIONS[key][0]}", self._types[key], message)

    def _pose_of(self, dock: Destination) -> Message:
        return self._backend.stamped(dock.pose @ Transform.planar(0, 0, self._about))
