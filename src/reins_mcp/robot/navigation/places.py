"""Named poses. Those that Reins keeps are in one file a map, since a pose means nothing on another."""

import hashlib
import os
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, FiniteFloat, ValidationError, field_validator

from reins_mcp.errors import InvalidArgumentError, PermissionDeniedError, not_found


class Place(NamedTuple):
    name: str
    x: float
    y: float
    yaw: float


class Places(ABC):
    map_name: str
    warning: str | None = None

    @abstractmethod
    async def all(self) -> list[Place]: ...

    @abstractmethod
    async def save(self, place: Place) -> None:
        """Add a place, or replace the one of that name."""

    @abstractmethod
    async def forget(self, name: str) -> None:
        """Remove a place, named as `all` spells it."""

    async def get(self, name: str) -> Place | None:
        """A place by its name, in any letter case, unless only the case tells two apart."""
        places = await self.all()
        exact = [place for place in places if place.name == name]
        alike = exact or [place for place in places if _key(place.name) == _key(name)]
        return alike[0] if len(alike) == 1 else None

    async def require(self, name: str) -> Place:
        if place := await self.get(name):
            return place
        names = [place.name for place in await self.all()]
        known = (
            f"The places on this map are: {', '.join(names[:40])}." if names else "This map has no places."
        )
        raise not_found("place", repr(name), names, f"{known} get_map shows where to go by x and y.")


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
    """`given` are the places of the configuration, which a saved one can neither replace nor remove."""

    def __init__(self, home: Path, map_name: str, given: Mapping[str, tuple[float, float, float]]) -> None:
        self.map_name = map_name
        self._given = {_key(name): Place(name, *pose) for name, pose in given.items()}
        label = re.sub(r"[^\w-]+", "_", map_name, flags=re.ASCII)[:40]
        self.path = home / "places" / f"{label}-{hashlib.sha256(map_name.encode()).hexdigest()[:8]}.json"

    async def all(self) -> list[Place]:
        saved = {_key(name): Place(name, at.x, at.y, at.yaw) for name, at in self._read().places.items()}
        return sorted((saved | self._given).values())

    async def save(self, place: Place) -> None:
        content = self._without(place.name)
        content.places[place.name] = _Pose(x=place.x, y=place.y, yaw=place.yaw)
        self._write(content)

    async def forget(self, name: str) -> None:
        self._write(self._without(name))

    def _without(self, name: str) -> _File:
        if _key(name) in self._given:
            raise PermissionDeniedError(
                f"The place {name!r} is set by the configuration (navigation.places).", "Choose another name."
            )
        content = self._read()
        content.places = {other: pose for other, pose in content.places.items() if _key(other) != _key(name)}
        return content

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
            "Mend or remove that file. Reins leaves it as it is.",
        )

    def _write(self, content: _File) -> None:
        text = content.model_dump_json(indent=2)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.path.parent) as folder:
                draft = Path(folder, self.path.name)
                with draft.open("w", encoding="utf-8") as file:
                    file.write(text + "\n")
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self.path)
        except OSError as error:
            raise PermissionDeniedError(
                f"{self.path} cannot be written: {error.strerror}.", "Set REINS_HOME to a writable folder."
            ) from error


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
