"""Waiting for conditions."""

import asyncio
import inspect
import time

PATIENCE_SEC = 30


async def until(condition, what="the condition", patience_sec=PATIENCE_SEC):
    """Poll a function, plain or async, until it gives something true, and return that."""
    deadline = time.monotonic() + patience_sec
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.02)
