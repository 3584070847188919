"""A chassis' markers, which are the named poses that it stores, as read-only places."""

from collections.abc import Mapping
from typing import Any, Self

from reins_mcp.components.navigation.interface import Place, Places
from reins_mcp.components.yunji.queries import query, read_status
from reins_mcp.errors import CapabilityUnavailableError, RobotError
from reins_mcp.links.yunji.status import Answer
from reins_mcp.messages.geometry import Transform
from reins_mcp.robot.robot import Robot

_CHARGER = 11


class _Map(Answer):
    map_name: str = ""


class Markers(Places):
    """The markers of the chassis' current floor, as read-only places.

    Markers on other floors are left out, since the distance limit and the geofence would not apply there.
    """

    how_to_find = "list_markers has those of every floor."

    def __init__(self, map_name: str, floor: int, listed: Mapping[str, Any]) -> None:
        self.map_name = map_name
        self.chargers: set[str] = set()
        self._floor = floor
        self._here: dict[str, Place] = {}
        self._unusable: dict[str, str] = {}
        for name, marker in listed.items():
            try:
                self._take(name, marker)
            except (KeyError, TypeError, ValueError):
                self._unusable[name] = "has no usable pose"
        if self._unusable:
            self.warning = f"Markers that are not usable on floor {floor} are left out: see list_markers."

    @classmethod
    async def read(cls, robot: Robot) -> Self:
        """Ask the chassis for its markers, its current map and its floor."""
        listed = await query(robot, "/api/markers/query_list") or {}
        if not isinstance(listed, dict):
            raise RobotError("The chassis' list of markers is not an object.")
        current = _Map.read(await query(robot, "/api/map/get_current_map"))
        return cls(current.map_name, (await read_status(robot)).current_floor, listed)

    def _take(self, name: str, marker: Any) -> None:
        if int(marker["floor"]) != self._floor:
            self._unusable[name] = f"is on floor {marker['floor']}, and Reins navigates within one floor"
            return
        pose = Transform.from_message(marker["pose"])
        self._here[name] = Place(name, *pose.translation[:2], round(pose.yaw, 4) + 0)
        if marker.get("key") == _CHARGER:
            self.chargers.add(name)

    async def all(self) -> list[Place]:
        """The markers on this floor that have a usable pose."""
        return list(self._here.values())

    async def require(self, name: str) -> Place:
        """The named marker. Raises CapabilityUnavailableError if it is on another floor or has no pose."""
        if name in self._unusable:
            raise CapabilityUnavailableError(
                f"The marker {name} {self._unusable[name]}.", "Choose a place from list_places."
            )
        # Two markers may differ only in letter case.
        return self._here.get(name) or await super().require(name)

    async def save(self, place: Place) -> None:
        """Raise CapabilityUnavailableError: Reins does not add markers."""
        raise _read_only()

    async def rename(self, name: str, new_name: str) -> None:
        """Raise CapabilityUnavailableError: Reins does not rename markers."""
        raise _read_only()

    async def forget(self, name: str) -> None:
        """Raise CapabilityUnavailableError: Reins does not delete markers."""
        raise _read_only()


def _read_only() -> CapabilityUnavailableError:
    return CapabilityUnavailableError(
        "A Yunji chassis' places are its markers, which Reins does not change.",
        "Ask the person to edit them on the chassis' own web page.",
    )
