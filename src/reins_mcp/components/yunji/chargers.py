"""A Yunji chassis' chargers. It docks when sent to one by name, and undocks when given any other goal."""

import dataclasses
from contextlib import suppress

from reins_mcp.components.navigation.interface import Destination, Docks
from reins_mcp.components.yunji.markers import Markers
from reins_mcp.components.yunji.queries import distances_from
from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError, RobotError, not_found
from reins_mcp.links.yunji.api import is_sendable
from reins_mcp.links.yunji.status import FRAME
from reins_mcp.messages.geometry import Transform
from reins_mcp.robot.robot import Robot

_CLEAR_M = 0.7


class Chargers(Docks):
    """The charger markers on the chassis' current floor."""

    def __init__(self, robot: Robot, markers: Markers) -> None:
        self._robot, self._markers = robot, markers

    async def known(self) -> list[Destination]:
        """The chargers whose names can be sent to the chassis."""
        return [
            Destination(place.x, place.y, place.yaw, FRAME, place.name, manoeuvre="dock")
            for place in await self._markers.all()
            if place.name in self._markers.chargers and is_sendable(place.name)
        ]

    async def find(self, name: str | None) -> Destination:
        """The named charger, or the only one. Raises if there is none, or several and no name."""
        known = {str(dock.place): dock for dock in await self.known()}
        if not known:
            raise CapabilityUnavailableError(
                "This floor has no charger's marker whose name can be sent to the chassis.",
                "Ask the person to add one on the chassis' own web page, with no space or punctuation in "
                "its name.",
                capability="docking",
            )
        choices = f"Give dock: {', '.join(known)}."
        if name is None and len(known) > 1:
            raise InvalidArgumentError("There are several chargers.", choices)
        place = await self._markers.get(name or next(iter(known)))
        if place is None or place.name not in known:
            raise not_found("charger", repr(name), known, choices)
        return known[place.name]

    def approach(self, dock: Destination, start: Transform) -> list[Destination]:
        """Only the dock itself, since the chassis does the whole approach."""
        return [dock]

    async def undock_goal(self, start: Transform) -> Destination:
        """Return a goal 0.7 m ahead of the chassis or behind it, whichever has more room.

        The maker's manual does not say whether a chassis docks forward or backward.
        """
        ahead, behind = (
            Destination(*start.apply((along, 0, 0))[:2], start.yaw, FRAME) for along in (_CLEAR_M, -_CLEAR_M)
        )
        with suppress(RobotError):
            rooms = [(await distances_from(self._robot, (end.x, end.y))).static for end in (ahead, behind)]
            ahead = behind if rooms[1] > rooms[0] else ahead
        return dataclasses.replace(ahead, yaw=None, manoeuvre="undock")
