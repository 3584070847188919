"""A component, steps and jobs for testing the gate."""

import asyncio

from reins_mcp.links.writes import Publish
from reins_mcp.messages.velocity import TWIST
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.caller import Caller
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most
from reins_mcp.safety.step import Step


def spin(speed, topic="/cmd_vel"):
    return Publish(topic, TWIST, {"angular": {"z": float(speed)}})


class Turntable(Actuator):
    """Takes a turning speed of at most 1 rad/s. `rest` is what its sensor would say."""

    name, grant_class, rest = "turntable", "turns", None

    def __init__(self, stop=None, **changes):
        self.stop = (spin(0),) if stop is None else stop
        vars(self).update(changes)

    def claims(self, write):
        return write.name == "/cmd_vel"

    def check(self, write):
        require_at_most("A speed", abs(write.message["angular"]["z"]), 1, "rad/s", "turntable")

    def stop_writes(self):
        return self.stop

    async def measure_rest(self):
        return self.rest


def step(**changes):
    return Step(**{"summary": "Spin.", "components": (Turntable(),), "names": ("/cmd_vel",)} | changes)


def caller(**changes):
    return Caller(**{"tool": "spin", "arguments": {"speed": 0.5}} | changes)


class Scripted(Job):
    """Runs `script(handle)`. By default it sends one velocity."""

    def __init__(self, script=None, **changes):
        self.step = step(**changes)
        self.script = script or (lambda handle: handle.publish(spin(0.5)))
        self.checks = 0

    async def check(self):
        self.checks += 1

    async def run(self, handle):
        self.handle = handle
        await self.script(handle)


def without_component(script=None, **changes):
    return Scripted(script, components=(), category="other work", **changes)


async def spin_for_ever(handle):
    await handle.publish(spin(0.5))
    handle.progress(0.5, "spinning")
    await handle.watch(asyncio.Event().wait())


async def finished(command):
    await asyncio.wait_for(command.done.wait(), 30)
    return command.result()


async def run(gate, *jobs, **changes):
    return await finished(await gate.submit(jobs, caller(**changes)))
