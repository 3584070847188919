"""The fault campaign on real processes. A run is a motion, a fault, and what must hold after it."""

import asyncio
import dataclasses
import itertools
import random
import time
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from tests.faults.faults import FAULTS
from tests.faults.motions import MOTIONS
from tests.faults.network import network_to
from tests.faults.observer import LIMITS, Observer, check_audit
from tests.support.client import Reins, reins
from tests.support.fleets import until_ready
from tests.support.robots import motions
from tests.support.sim import sim_robot
from tests.support.waiting import PATIENCE_SEC, until

PAIRS = list(itertools.product(MOTIONS, FAULTS))
# Far longer than a stop takes, even on a loaded machine, and shorter than what is left of any motion.
REST_WITHIN_SEC = 6


def pair(seed):
    """The motion and the fault of a run. Consecutive seeds go through every pair."""
    return PAIRS[seed % len(PAIRS)]


class NeverStruckError(AssertionError):
    """The motion ended before its fault, as when a monitor stops it on a stalled machine."""


class FirstOfFleet(Reins):
    """Every call is for the robot that meets the fault, except `stop`, which is for all."""

    async def call(self, tool, /, **arguments):
        return await super().call(tool, **arguments, **({} if tool == "stop" else {"robot": "first"}))


@dataclass
class Run:
    chance: random.Random
    rig: object
    network: object
    server: object
    observer: Observer

    async def start(self, motion):
        await self.server.ok("get_state")
        self.process, self.audited = self.server.process, len(self.server.audit())
        self.motion = await MOTIONS[motion](self.rig, self.server, self.chance)
        self.calling = asyncio.create_task(self._call())
        late = self.motion.changes_gains and self.chance.random() < 0.5
        await until(
            lambda: self.calling.done() or (self.observer.has_new_gains if late else self.observer.has_moved),
            "the motion to begin",
        )
        await asyncio.sleep(self.chance.uniform(0, 0.7))
        if self.calling.done():
            assert not self.calling.result()["success"], f"it cannot have finished: {self.calling.result()}"
            raise NeverStruckError(self.calling.result())

    async def _call(self):
        result = await self.server.call(self.motion.tool, **self.motion.arguments, wait_sec=600)
        await self.check_claim(result)
        return result

    async def check_claim(self, result):
        if result.get("stopped"):
            speed = (await self.observer.look()).speed
            assert speed < 0.03, f"it was said to have stopped at a speed of {speed:.2f}: {result}"

    async def check_result(self):
        await asyncio.wait([self.calling], timeout=PATIENCE_SEC)
        if self.calling.cancelled():
            entries = self.server.audit()[self.audited :]
            (command_id,) = {entry["command_id"] for entry in entries if "command_id" in entry}
            result = await self.server.call("get_command_status", command_id=command_id, wait_sec=30)
        else:
            result = self.calling.result()
        assert (result["done"], result["success"]) == (True, False), f"a motion cut short gave {result}"
        assert result["error_code"] != "INTERNAL_ERROR", result

        async def is_connected():
            return (await self.server.ok("get_capabilities"))["connected"]

        await until(is_connected, "the reconnection")


def setup_of(seed):
    """The simulator's dialect and flags, and whether there is a fleet. One motion's faults share them."""
    (motion, fault), chance = pair(seed), random.Random(seed // len(FAULTS))
    dialect, has_sim_time, has_moveit = chance.choice(["ros1", "ros2"]), chance.random(), chance.random()
    flags = ["--sim-time"] if has_sim_time < 0.25 or "clock" in fault else []
    flags += ["--moveit"] if motion == "arm" and has_moveit < 0.5 else []
    return dialect, flags, motion == "fleet"


@asynccontextmanager
async def processes(seed, folder, monitors):
    """Start the robots and the server that a seed needs, and give a function that makes one run on them.

    `monitors` are the safety settings for the lease and for stale readings. A run fails if anything does not
    hold, and returns how long the robot took to rest once it could be stopped.
    """
    dialect, flags, is_fleet = setup_of(seed)
    async with AsyncExitStack() as stack:
        rig = await stack.enter_async_context(sim_robot(dialect, folder, "--seed", seed, *flags))
        if "--sim-time" in flags:
            await rig.command("clock_jump", by=50_000)
        network = await stack.enter_async_context(network_to(rig))
        settings = {"safety": LIMITS | monitors, "arm": {"execution_enabled": True}}
        if is_fleet:
            second = await stack.enter_async_context(sim_robot(dialect, folder / "second"))
            robots = {"first": {"target": {"url": network.url}}, "second": {"target": second.target}}
            server = await stack.enter_async_context(reins(None, folder, robots=robots, **settings))
            await until_ready(server, *robots)
            server = FirstOfFleet(**vars(server))
        else:
            behind = dataclasses.replace(rig, target={"url": network.url})
            server = await stack.enter_async_context(reins(behind, folder, **settings))

        async def conduct(seed):
            await rig.command("reset")
            # A few messages later, the server has seen where the reset put the robot.
            await server.ok("echo_topic", topic="/scan", max_messages=3, fields=["range_max"], timeout_sec=30)
            seconds = await _conduct(Run(random.Random(seed), rig, network, server, Observer(rig)), seed)
            assert not is_fleet or not motions(second), "the mission went on with the second robot"
            return seconds

        yield conduct


async def _conduct(run, seed):
    motion, fault = pair(seed)
    await run.observer.look()
    watching = asyncio.create_task(run.observer.watch())
    try:
        await run.start(motion)
        return await _strike(run, fault)
    finally:
        watching.cancel()
        if hasattr(run, "calling"):
            run.calling.cancel()
            await asyncio.gather(run.calling, return_exceptions=True)


async def _strike(run, fault):
    stoppable = await FAULTS[fault](run)
    rested = await run.observer.until_still(stoppable)
    assert rested - stoppable < REST_WITHIN_SEC, f"it went on for {rested - stoppable:.1f} s"
    if fault != "kill":
        await run.check_result()
    # A tuning run pauses between its steps, so the rest that counts is the one that outlasts the command.
    final = await run.observer.until_still(time.time())
    assert final < rested + 0.3, f"it moved again {final - rested:.1f} s after it had come to rest"
    await run.observer.check_limits(run.motion.gimbal_limit)
    check_audit(run.server.home, run.audited, run.motion.tool, has_outcome=fault not in ("kill", "full_disk"))
    return max(0, rested - stoppable)
