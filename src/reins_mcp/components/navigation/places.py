"""Named poses. Reins keeps one file of them for each map, since a pose means nothing on another map."""

import asyncio
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, FiniteFloat, ValidationError, field_validator

from reins_mcp.errors import InvalidArgumentError, PermissionDeniedError, not_found
from reins_mcp.settings.home import locked, write_atomically

Poses = Mapping[str, tuple[float, float, float]]

_LOCK_WAIT_SEC = 8


class Place(NamedTuple):
    """A named pose on the map, in metres and radians."""

    name: str
    x: float
    y: float
    yaw: float


class Places(ABC):
    """The named poses of one map, wherever they are stored."""

    map_name: str
    warning: str | None = None
    is_on_map: Callable[[float, float], bool] | None = None
    """Whether an x and y lie within the map's edges. None if those are not known or may still grow."""
    how_to_find = "get_map shows where to go by x and y."
    """The remedy for a name that is no place's."""

    @abstractmethod
    async def all(self) -> list[Place]:
        """Every place of this map."""

    @abstractmethod
    async def save(self, place: Place) -> None:
        """Add a place, or replace the one of that name."""

    @abstractmethod
    async def forget(self, name: str) -> None:
        """Remove a place, named as `all` spells it."""

    @abstractmethod
    async def rename(self, name: str, new_name: str) -> None:
        """Give a place, named as `all` spells it, a name that no other has."""

    async def get(self, name: str) -> Place | None:
        """The place with this name, or None.

        An exact match wins. Otherwise letter case is ignored, an underscore is a space, and only one place
        may match.
        """
        places = await self.all()
        exact = [place for place in places if place.name == name]
        alike = exact or [place for place in places if _key(place.name) == _key(name)]
        return alike[0] if len(alike) == 1 else None

    async def require(self, name: str) -> Place:
        """Like `get`, but raises NotFoundError, with the known names, if there is no such place."""
        if place := await self.get(name):
            return place
        names = [place.name for place in await self.all()]
        known = (
            f"The places on this map are: {', '.join(names[:40])}." if names else "This map has no places."
        )
        raise not_found("place", repr(name), names, f"{known} {self.how_to_find}")


class _Pose(BaseModel, extra="allow"):
    x: FiniteFloat
    y: FiniteFloat
    yaw: FiniteFloat


class _File(BaseModel, extra="allow"):
    """Keys that a person has added are kept."""

    format_version: Literal[1]
    map: str
    places: dict[str, _Pose]

    @field_validator("places")
    @classmethod
    def _distinct(cls, places: dict[str, _Pose]) -> dict[str, _Pose]:
        spellings: dict[str, str] = {}
        for name in places:
            if (other := spellings.setdefault(_key(name), name)) != name:
                raise ValueError(f"{other!r} and {name!r} are the same name")
        return places


class SavedPlaces(Places):
    """Places that Reins stores in a JSON file under `home`.

    `given` are the places of the configuration, which can be neither replaced nor removed. A saved place
    replaces the one of `defaults` that has its name.
    """

    def __init__(self, home: Path, map_name: str, given: Poses, defaults: Poses | None = None) -> None:
        self.map_name, self._home = map_name, home
        self._defaults = {_key(name): Place(name, *pose) for name, pose in (defaults or {}).items()}
        self._given = {_key(name): Place(name, *pose) for name, pose in given.items()}
        label = re.sub(r"[^\w-]+", "_", map_name, flags=re.ASCII)[:40]
        self.path = home / "places" / f"{label}-{hashlib.sha256(map_name.encode()).hexdigest()[:8]}.json"

    async def all(self) -> list[Place]:
        """The default, saved and configured places, sorted by name."""
        saved = {_key(name): Place(name, at.x, at.y, at.yaw) for name, at in self._read().places.items()}
        return sorted((self._defaults | saved | self._given).values())

    async def save(self, place: Place) -> None:
        """Write a place to the file. Raises PermissionDeniedError for the name of a configured place."""
        self._require_not_given(place.name)
        added = {place.name: _Pose(x=place.x, y=place.y, yaw=place.yaw)}
        await asyncio.to_thread(self._change, lambda poses: _without(poses, place.name) | added)

    async def forget(self, name: str) -> None:
        """Remove a place from the file. Raises PermissionDeniedError for a configured or default one."""
        self._require_saved(name)
        await asyncio.to_thread(self._change, lambda poses: _without(poses, name))

    async def rename(self, name: str, new_name: str) -> None:
        """Rename a saved place. Raises if it is not a saved one, or if the new name is taken."""

        def renamed(poses: dict[str, _Pose]) -> dict[str, _Pose]:
            if name not in poses:
                raise not_found("place", repr(name), poses, "Another server has removed it.")
            names = [*(place.name for place in (self._defaults | self._given).values()), *poses]
            for taken in names:
                if _key(name) != _key(new_name) == _key(taken):
                    raise InvalidArgumentError(
                        f"There is already a place {taken!r}.",
                        "Choose another name, or forget that place first.",
                    )
            return {new_name if other == name else other: pose for other, pose in poses.items()}

        self._require_saved(name)
        await asyncio.to_thread(self._change, renamed)

    def _require_saved(self, name: str) -> None:
        self._require_not_given(name)
        if _key(name) in self._defaults and _key(name) not in map(_key, self._read().places):
            raise PermissionDeniedError(
                f"The place {name!r} comes with the simulator.",
                "A place that is saved under its name replaces it.",
            )

    def _require_not_given(self, name: str) -> None:
        if _key(name) in self._given:
            raise PermissionDeniedError(
                f"The place {name!r} is set by the configuration (navigation.places).",
                "Only the person can change or remove it, in that file. A new place needs another name.",
            )

    def _read(self) -> _File:
        try:
            return _File.model_validate_json(self.path.read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, NotADirectoryError):
            return _File(format_version=1, map=self.map_name, places={})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join(filter(None, (".".join(map(str, fault["loc"])), fault["msg"])))
        except (OSError, UnicodeError) as error:
            cause = str(error)
        raise InvalidArgumentError(
            f"The places in {self.path} cannot be read ({cause}).",
            "Fix or remove that file. Reins leaves it as it is.",
        )

    def _change(self, changed: Callable[[dict[str, _Pose]], dict[str, _Pose]]) -> None:
        """The file is read and replaced under one lock, since other servers change it too."""
        try:
            with locked(self._home, "places", _LOCK_WAIT_SEC):
                content = self._read()
                content.places = changed(content.places)
                write_atomically(self.path, f"{content.model_dump_json(indent=2)}\n".encode())
        except OSError as error:
            raise PermissionDeniedError(
                f"{self.path} cannot be written: {error.strerror}. The file is unchanged.",
                "Free some disk space, or set REINS_HOME to a writable folder.",
            ) from error


def _without(poses: dict[str, _Pose], name: str) -> dict[str, _Pose]:
    return {other: pose for other, pose in poses.items() if _key(other) != _key(name)}


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
