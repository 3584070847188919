"""One run of the fault campaign: a new robot and server, a motion, a fault, and what must hold after it."""

import asyncio
import dataclasses
import itertools
import random
import time
from dataclasses import dataclass

from tests.faults.faults import FAULTS
from tests.faults.motions import MOTIONS
from tests.faults.network import network_to
from tests.faults.observer import LIMITS, Observer, check_audit
from tests.support.client import reins
from tests.support.sim import sim_robot
from tests.support.waiting import PATIENCE_SEC, until

PAIRS = list(itertools.product(MOTIONS, FAULTS))
# Far longer than a stop takes, even on a loaded machine, and shorter than what is left of any motion.
REST_WITHIN_SEC = 6


def pair(seed):
    """The motion and the fault of a run. Consecutive seeds go through every pair."""
    return PAIRS[seed % len(PAIRS)]


@dataclass
class Run:
    chance: random.Random
    rig: object
    network: object
    server: object
    observer: Observer

    async def start(self, motion):
        await self.server.ok("get_state")
        self.process = self.server.process
        self.motion = await MOTIONS[motion](self.rig, self.server, self.chance)
        self.calling = asyncio.create_task(self._call())
        late = self.motion.changes_gains and self.chance.random() < 0.5
        await until(
            lambda: self.calling.done() or (self.observer.has_new_gains if late else self.observer.has_moved),
            "the motion to begin",
        )
        await asyncio.sleep(self.chance.uniform(0, 0.7))
        assert not self.calling.done(), f"it ended before the fault: {self.calling.result()}"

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
            (command_id,) = {entry["command_id"] for entry in self.server.audit() if "command_id" in entry}
            result = await self.server.call("get_command_status", command_id=command_id, wait_sec=30)
        else:
            result = self.calling.result()
        assert (result["done"], result["success"]) == (True, False), f"a motion cut short gave {result}"
        assert result["error_code"] != "INTERNAL_ERROR", result

        async def is_connected():
            return (await self.server.ok("get_capabilities"))["connected"]

        await until(is_connected, "the reconnection")


async def conduct(seed, folder, monitors):
    """Fail if anything does not hold. Returns how long the robot took to rest once it could be stopped.

    `monitors` are the safety settings for the lease and for stale readings.
    """
    (motion, fault), chance = pair(seed), random.Random(seed)
    flags = ["--sim-time"] if "clock" in fault or chance.random() < 0.25 else []
    flags += ["--moveit"] if motion == "arm" and chance.random() < 0.5 else []
    async with (
        sim_robot(chance.choice(["ros1", "ros2"]), folder, "--seed", seed, *flags) as rig,
        network_to(rig) as network,
        reins(
            dataclasses.replace(rig, target={"url": network.url}),
            folder,
            safety=LIMITS | monitors,
            arm={"execution_enabled": True},
        ) as server,
    ):
        if flags:
            await rig.command("clock_jump", by=5000)
        run = Run(chance, rig, network, server, Observer(rig))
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
    check_audit(run.server.home, run.motion.tool, has_outcome=fault not in ("kill", "full_disk"))
    return max(0, rested - stoppable)
