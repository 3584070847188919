"""A robot's keep-out zones: those of the settings, and those that are stored, one file a zone."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from reins_mcp.errors import PermissionDeniedError, SafetyRejectedError
from reins_mcp.messages.geometry import Point
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.transforms import frame_name
from reins_mcp.settings.home import locked, write_atomically
from reins_mcp.settings.sections import KeepOut

RULE = "safety.keep_out"


@dataclass(frozen=True)
class Zone:
    """A keep-out zone: a polygon, in metres in `frame`, that the base's footprint must not enter."""

    name: str
    frame: str
    polygon: Sequence[Point]
    path: Path | None = None
    """Its file. None for a zone of the settings."""

    @cached_property
    def _box(self) -> tuple[float, float, float, float]:
        xs, ys = zip(*self.polygon, strict=True)
        return min(xs), max(xs), min(ys), max(ys)

    def may_be_within(self, point: Point, distance_m: float) -> bool:
        """A quick test by the bounding box. False means that the zone is farther than `distance_m`."""
        (left, right, bottom, top), (x, y) = self._box, point
        return math.hypot(max(left - x, 0, x - right), max(bottom - y, 0, y - top)) <= distance_m

    def describe(self) -> dict[str, Any]:
        """The zone for a tool's result. `configured` is true for a zone from the settings."""
        polygon = [list(corner) for corner in self.polygon]
        return {"name": self.name, "frame": self.frame, "polygon": polygon, "configured": self.path is None}


class _File(KeepOut):
    format_version: Literal[1]
    target: str
    name: str


class Zones:
    """All keep-out zones of one robot.

    The folder is read on every use, so a zone that another server adds applies at once.
    """

    def __init__(self, robot: Robot) -> None:
        self._target, scope = robot.settings.target.label, robot.settings.target.scope
        self._home, address = robot.home, self._target.lower().rstrip("/")
        self._folder = robot.home / "zones" / _digest(address + f" {scope}" * bool(scope))
        self._folders = sorted({self._folder, robot.home / "zones" / _digest(address)})
        """A zone that was set for a whole graph holds for each robot in it."""
        given = robot.settings.safety.keep_out.items()
        self._given = [Zone(name, frame_name(zone.frame), zone.polygon) for name, zone in given]
        self._read: dict[tuple[str, int, int, int], Zone] = {}

    def all(self) -> list[Zone]:
        """The configured and the stored zones.

        Raises SafetyRejectedError if a stored zone cannot be read, since the base might then enter it.
        """
        where: Path = self._folder
        try:
            found = {}
            for where in (path for each in self._folders if each.exists() for path in sorted(each.iterdir())):
                if where.suffix == ".json" and not where.name.startswith("."):
                    status = where.stat()
                    key = (where.name, status.st_ino, status.st_mtime_ns, status.st_size)
                    found[key] = self._read.get(key) or _read(where)
        except (OSError, ValueError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise SafetyRejectedError(
                f"The keep-out zone in {where} cannot be read ({cause}), so the base does not move.",
                "Ask the person to fix or remove that file.",
                rule=RULE,
                stop_reason="keep_out",
            ) from error
        self._read = found
        return [*self._given, *found.values()]

    def get(self, name: str) -> Zone | None:
        """The zone with this name in any letter case, or None."""
        return next((zone for zone in self.all() if zone.name.casefold() == name.casefold()), None)

    def change(self, name: str, old: Zone | None, new: Zone | None, wait_sec: float) -> None:
        """Add, replace or remove a stored zone, unless another server has changed `old` meanwhile."""
        try:
            with locked(self._home, "zones", wait_sec):
                if self.get(name) != old:
                    raise PermissionDeniedError(f"The zone {name!r} was changed meanwhile.", "Call again.")
                path = (old and old.path) or self._folder / f"{_digest(name.casefold())}.json"
                if new:
                    self._write(new, path)
                else:
                    path.unlink()
        except OSError as error:
            raise PermissionDeniedError(
                f"The zone is not set or changed: {self._folder} cannot be written ({error.strerror}).",
                "Free some disk space, or set REINS_HOME to a writable folder.",
            ) from error

    def _write(self, zone: Zone, path: Path) -> None:
        content = _File(
            format_version=1,
            target=self._target,
            name=zone.name,
            frame=zone.frame,
            polygon=tuple(zone.polygon),
        )
        write_atomically(path, content.model_dump_json(indent=2).encode())


def _read(path: Path) -> Zone:
    content = _File.model_validate_json(path.read_text(encoding="utf-8-sig"))
    return Zone(content.name, frame_name(content.frame), content.polygon, path)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
