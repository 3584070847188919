"""Jobs and intents for testing the gate."""

import asyncio

from reins_mcp.links.writes import Publish
from reins_mcp.messages.velocity import TWIST
from reins_mcp.safety.caller import Caller
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job


def spin(speed, topic="/cmd_vel"):
    return Publish(topic, TWIST, {"angular": {"z": float(speed)}})


def intent(**changes):
    usual = {
        "summary": "Spin.",
        "kind": "base moves",
        "names": ("/cmd_vel",),
        "actuators": frozenset({"the base"}),
    }
    return Intent(**usual | changes)


def caller(**changes):
    return Caller(**{"tool": "spin", "arguments": {"speed": 0.5}} | changes)


class Scripted(Job):
    """Runs `script(handle)`. By default it sends one velocity."""

    def __init__(self, script=None, stop=None, **changes):
        self.intent = intent(**changes)
        self.stop = (spin(0),) if stop is None else stop
        self.script = script or (lambda handle: handle.publish(spin(0.5)))
        self.checks = 0

    async def check(self):
        self.checks += 1

    async def run(self, handle):
        self.handle = handle
        await self.script(handle)


async def spin_for_ever(handle):
    await handle.publish(spin(0.5))
    handle.progress(0.5, "spinning")
    await asyncio.Event().wait()


async def finished(command):
    await asyncio.wait_for(command.done.wait(), 30)
    return command.result()
