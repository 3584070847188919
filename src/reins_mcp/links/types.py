"""The definitions of one robot's types, fetched when first needed."""

import asyncio
import dataclasses
from typing import TypeVar

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.links.session import Reader
from reins_mcp.links.writes import Goal, Request, Write
from reins_mcp.messages.definitions import PARTS, Definitions
from reins_mcp.messages.validation import conform

W = TypeVar("W", bound=Write)

# These are alike in every distribution, so a stop never has to wait for the robot to describe them.
_STABLE_PACKAGES = ("geometry_msgs/", "std_msgs/")


class Types:
    """Fetches and caches a session's type definitions, and checks writes against them."""

    def __init__(self, reader: Reader) -> None:
        self.definitions = Definitions(reader.ros_version)
        self._reader = reader
        self._known: set[str] = set()

    async def load(self, type_name: str) -> bool:
        """Load a message, service or action into `definitions`, and return whether it is known.

        The robot's own definition is used if it can give one.
        """
        if type_name not in self._known:
            text = None
            if not type_name.startswith(_STABLE_PACKAGES):
                text = await self._reader.definition(type_name)
            # Parsing is slow, and the first parse imports rosbags; the event loop must stay free.
            if await asyncio.to_thread(self._learn, type_name, text):
                self._known.add(type_name)
        return type_name in self._known

    async def conform(self, write: W) -> W:
        """Return the write checked against its type, with the field names of the robot's ROS version.

        Raises CapabilityUnavailableError if the type's definition is unknown.
        """
        if not await self.load(write.type):
            raise CapabilityUnavailableError(
                f"The robot does not give the definition of {write.type}, so the write cannot be checked.",
                "Use the target ros1, ros2 or ssh://, which reads definitions from the robot's own packages.",
            )
        message = conform(self.definitions, _first_part(write.type), write.message)
        return dataclasses.replace(write, message=message)

    async def conform_if_defined(self, write: W) -> W:
        """Like `conform`, but a ROS 2 request or goal of an unknown type is returned unchecked.

        ROS 2's rosbridge gives no definition of either, but refuses a malformed one itself.
        """
        is_refusable = self._reader.ros_version == 2 and isinstance(write, Request | Goal)
        return write if is_refusable and not await self.load(write.type) else await self.conform(write)

    def _learn(self, type_name: str, text: str | None) -> bool:
        if text is not None:
            self.definitions.add(type_name, text)
        return self.definitions.get(_first_part(type_name)) is not None


def _first_part(type_name: str) -> str:
    return type_name + PARTS[type_name.split("/")[1]][0]
