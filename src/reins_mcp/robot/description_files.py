"""The URDF and SRDF files that the settings name. These are the only files whose Xacro is expanded."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reins_mcp.errors import SettingsError, did_you_mean
from reins_mcp.kinematics.packages import search_folders
from reins_mcp.kinematics.urdf import is_xacro, read_description_file
from reins_mcp.robot.robot import Robot
from reins_mcp.settings.sections import Settings
from reins_mcp.worker import Worker

MAX_EXPANSION_SEC = 60
_KEYS = ("urdf", "srdf")


@dataclass(frozen=True)
class _Description:
    text: bytes
    modified: dict[str, int | None]
    """When each file that it was made from had last changed."""
    arguments: set[str] | None = None
    """The Xacro arguments that it uses. None for a plain file."""


class DescriptionFiles:
    """Reads the configured URDF and SRDF. Xacro is expanded once, and again when one of its files changes."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._expanded: dict[str, _Description] = {}
        self._turn = asyncio.Lock()
        self._worker = Worker()

    async def read(self, key: str) -> bytes | None:
        """The plain XML of `arm.urdf` or `arm.srdf`, or None if that is not set."""
        if not (description := await self._load(key)):
            return None
        if (
            description.arguments is not None
            and self._robot.settings.arm.xacro_args.keys() - description.arguments
        ):
            await self._require_arguments_used()
        return description.text

    async def close(self) -> None:
        """End the worker process, if it is expanding Xacro."""
        await self._worker.close()

    async def _require_arguments_used(self) -> None:
        """Xacro ignores a misspelt argument, and would describe another robot."""
        descriptions = filter(None, [await self._load(key) for key in _KEYS])
        used = {name for description in descriptions for name in description.arguments or ()}
        if unused := sorted(self._robot.settings.arm.xacro_args.keys() - used):
            raise SettingsError(
                f"arm.xacro_args has {unused[0]}, which the description does not use."
                + did_you_mean(unused[0], used),
                f"Correct or remove it. The arguments are: {', '.join(sorted(used)) or 'none'}.",
            )

    async def _load(self, key: str) -> _Description | None:
        if not (path := getattr(self._robot.settings.arm, key)):
            return None
        async with self._turn:
            known = self._expanded.get(path)
            if known and known.modified == await asyncio.to_thread(_modified, list(known.modified)):
                return known
            try:
                text = await asyncio.to_thread(read_description_file, Path(path))
            except OSError as error:
                raise SettingsError(f"arm.{key} is {path}, which cannot be read: {error.strerror}.") from None
            if not path.lower().endswith(".xacro") and not await asyncio.to_thread(is_xacro, text):
                return _Description(text or b" ", {})
            self._expanded[path] = await self._expand(path)
            return self._expanded[path]

    async def _expand(self, path: str) -> _Description:
        settings = self._robot.settings
        arguments = {
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in settings.arm.xacro_args.items()
        }
        folders = await asyncio.to_thread(package_search_folders, settings)
        try:
            async with asyncio.timeout(MAX_EXPANSION_SEC):
                text, files, used = await self._worker.run(
                    "reins_mcp.kinematics.xacro_files:expand", path, arguments, folders, settings.target.env
                )
        except TimeoutError:
            raise SettingsError(
                f"{path} was not expanded within the limit of {MAX_EXPANSION_SEC} s.",
                "Look for a macro that calls itself, or give the expanded file.",
            ) from None
        finally:
            await self._worker.close()
        return _Description(text, await asyncio.to_thread(_modified, files), used)


def package_search_folders(settings: Settings) -> tuple[str, ...]:
    """Where the description's packages are looked for. This reads the disk."""
    arm, target = settings.arm, settings.target
    setup = target.setup if target.url in ("ros1", "ros2") else None
    return search_folders(
        arm.package_paths, filter(None, (arm.urdf, arm.srdf)), setup, os.environ | target.env
    )


def _modified(files: list[str]) -> dict[str, int | None]:
    times: dict[str, int | None] = dict.fromkeys(files)
    for file in files:
        with suppress(OSError):  # An optional include may be absent.
            times[file] = Path(file).stat().st_mtime_ns
    return times
