"""What the robot truly does and receives, seen from the simulator's side, and what the audit log holds."""

import asyncio
import json
import math
import time
from dataclasses import dataclass

from tests.support.waiting import until

LIMITS = {"max_linear_mps": 0.2, "max_angular_rps": 0.8}
GIMBAL_COMMAND = "/controllers/gimbal_controller/command"
STILL_SEC = 0.8
_STILL = 0.002


@dataclass(frozen=True)
class Sample:
    time: float
    posture: tuple
    """The base's pose, the arm's joints and where the gimbal is told to point."""
    speed: float
    gains: dict


class Observer:
    def __init__(self, rig):
        self.rig = rig
        self.samples = []

    async def look(self):
        state, gimbal = await self.rig.command("state"), await self.rig.command("gimbal")
        axes = [gimbal["yaw"], gimbal["pitch"]]
        aims = [axis["setpoint"] for axis in axes]
        sample = Sample(
            time.time(),
            (state["x"], state["y"], state["yaw"], *state["arm"]["positions"].values(), *aims),
            max(abs(state["vx"]), abs(state["wz"]), *(abs(axis["rate"]) for axis in axes)),
            {loop: gimbal["yaw"][loop] for loop in ("pid", "pid_pos")},
        )
        self.samples.append(sample)
        return sample

    async def watch(self):
        while True:
            # An order that is cancelled half way would leave its answer for the next one.
            await asyncio.shield(self.look())
            await asyncio.sleep(0.04)

    @property
    def has_moved(self):
        return _differ(self.samples[0], self.samples[-1], 5 * _STILL)

    @property
    def has_new_gains(self):
        return self.samples[-1].gains != self.samples[0].gains

    def still_since(self):
        """When the robot last moved, had a velocity in force, or ran on gains other than its own."""
        first, last = self.samples[0], self.samples[-1]
        for sample in reversed(self.samples):
            if sample.speed > _STILL or _differ(sample, last, _STILL) or sample.gains != first.gains:
                return sample.time
        return first.time

    async def until_still(self, after):
        """The time at which the robot came to a rest that lasts past `after`."""
        await until(lambda: self.samples[-1].time > max(self.still_since(), after) + STILL_SEC, "rest")
        return self.still_since()

    async def check_limits(self, gimbal_limit):
        for _, vx, vy, wz in self.rig.velocities():
            assert math.hypot(vx, vy) <= LIMITS["max_linear_mps"] + 1e-9, f"it was sent {vx}, {vy} m/s"
            assert abs(wz) <= LIMITS["max_angular_rps"] + 1e-9, f"it was sent {wz} rad/s"
        for entry in self.rig.received(GIMBAL_COMMAND):
            sent = max(
                abs(value) for key, value in entry["message"].items() if key.endswith(("_yaw", "_pitch"))
            )
            assert sent <= gimbal_limit + 1e-3, f"the gimbal was sent {sent}"
        arm = (await self.rig.command("state"))["arm"]
        assert not arm["contacts"], f"the arm touched {arm['contacts']}"
        assert not (await self.rig.command("contacts"))["contacts"], "the base touched the room"


def _differ(one, other, by):
    return max(abs(a - b) for a, b in zip(one.posture, other.posture, strict=True)) > by


def check_audit(home, since, tool, *, has_outcome):
    """Every line is whole, and the motion has its intent, its decision and, if it can, its outcome.

    `since` is how many entries there were before the run.
    """
    (path,) = (home / "audit").glob("*.jsonl")
    text = path.read_text()
    assert text.endswith("\n"), "the audit log ends in half a line"
    entries = [json.loads(line) for line in text.splitlines()]
    assert all({"format_version", "time", "event", "target", "mode"} <= set(entry) for entry in entries)
    entries = [e for e in entries[since:] if e.get("robot") != "second" and e["event"] != "step"]
    (allowed,) = [e for e in entries if e.get("decision") == "allowed" and e["tool"] == tool]
    events = [entry["event"] for entry in entries if entry.get("command_id") == allowed["command_id"]]
    assert events[:2] == ["intent", "decision"], events
    assert not has_outcome or events[2:] == ["outcome"], events
