"""The order in which calls are served. A stop overtakes the others, which then cannot start a motion."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import orjson

from reins_mcp.toolsets.catalogue import Catalogue

# Long enough for a stop to be sent on a busy machine, and shorter than it takes to measure rest.
_HOLD_SEC = 0.1


def peek(text: bytes) -> Mapping[str, Any]:
    """Parse a JSON-RPC message. If it is malformed, return an empty dict and leave the error to the SDK."""
    with suppress(ValueError):
        if isinstance(message := orjson.loads(text), dict) and isinstance(message.get("params", {}), dict):
            return message
    return {}


class Admission:
    """Admits requests other than stops one at a time, so that they cannot hold up the event loop."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._turn = asyncio.Lock()
        self._held_until = 0.0

    def is_stop(self, message: Mapping[str, Any]) -> bool:
        """Whether a JSON-RPC message calls a tool that stops or cancels."""
        name = message.get("params", {}).get("name")
        return (
            message.get("method") == "tools/call" and isinstance(name, str) and self._catalogue.is_stop(name)
        )

    def hold(self) -> None:
        """Make the other work wait briefly, because a stop has come."""
        self._held_until = time.monotonic() + _HOLD_SEC

    @property
    def held_sec(self) -> float:
        """How much longer the other work must wait because of a stop, or 0."""
        return max(0, self._held_until - time.monotonic())

    async def turn(self) -> None:
        """Wait behind earlier callers, and until the hold after a stop has ended."""
        await self._turn.acquire()
        try:
            if self.held_sec:
                await asyncio.sleep(self.held_sec)
        finally:
            # The next caller goes in a later pass of the event loop.
            asyncio.get_running_loop().call_soon(self._turn.release)
