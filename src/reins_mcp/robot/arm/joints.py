"""Measured joint positions. Several nodes may each publish some of them."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from reins_mcp.errors import CapabilityUnavailableError, SensorStaleError
from reins_mcp.kinematics.model import Model
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.discovery.arm import JOINT_STATE, ArmWiring
from reins_mcp.robot.discovery.capability import Capability, require
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

_POLL_SEC = 0.02
_STILL_SEC = 0.25
# Two ticks of a hobby servo's encoder, between which it may hunt while it holds.
_STILL_RAD = 0.004


@dataclass(frozen=True, slots=True)
class Sample:
    position: float
    time: float
    """By the robot's clock if it stamps its messages."""
    fresh_since: float


class JointWatch:
    def __init__(self, feed: Feed, stale_sec: float) -> None:
        self._feed, self._stale_sec = feed, stale_sec
        self._samples: dict[str, Sample] = {}

    @contextmanager
    def following(self) -> Iterator["JointWatch"]:
        for reading in self._feed.recent:
            self._take(reading)
        with self._feed.listening(self._take):
            yield self

    @property
    def positions(self) -> dict[str, float]:
        """Of the joints whose readings are fresh."""
        return {
            name: s.position for name, s in self._samples.items() if self.age_sec([name]) <= self._stale_sec
        }

    def age_sec(self, joints: Collection[str]) -> float:
        """The age of the oldest of these joints' readings."""
        since = (self._samples[name].fresh_since if name in self._samples else -math.inf for name in joints)
        return time.monotonic() - min(since, default=time.monotonic())

    async def wait(self, joints: Collection[str], timeout_sec: float) -> None:
        """Return when each joint has a reading from after this call, or at least one that is not stale."""
        began = time.monotonic()
        while self.age_sec(joints) > (waited := time.monotonic() - began):
            if waited > timeout_sec or (waited > self._stale_sec / 2 and not self._stale(joints)):
                break
            await asyncio.sleep(_POLL_SEC)
        self.require_fresh(joints)

    def require_fresh(self, joints: Collection[str]) -> None:
        if stale := self._stale(joints):
            age = self.age_sec(stale)
            when = "no reading" if math.isinf(age) else f"no new reading for {age:.1f} s"
            raise SensorStaleError(
                f"{self._feed.topic} has given {when} of {', '.join(stale[:8])}.",
                "Check the arm's driver. A joint that is never published needs arm.assumed_positions.",
            )

    async def comes_to_rest(
        self, model: Model | None, joints: Collection[str], timeout_sec: float
    ) -> bool | None:
        """Whether new readings show the joints still for a quarter of a second. None if there are none."""
        began, anchors = time.monotonic(), dict[str, Sample]()
        while True:
            await asyncio.sleep(_POLL_SEC)
            waited, still = time.monotonic() - began, 0
            if not joints or (waited > self._stale_sec and self._stale(joints)):
                return None
            for name in joints:
                if (sample := self._samples.get(name)) and sample.fresh_since >= began:
                    anchor = anchors.setdefault(name, sample)
                    allowed = model.tolerance(name, _STILL_RAD) if model else _STILL_RAD
                    if abs(sample.position - anchor.position) > allowed:
                        anchors[name] = sample
                        if waited > timeout_sec:
                            return False
                    still += abs(sample.time - anchors[name].time) >= _STILL_SEC
            if still == len(joints):
                return True
            if waited > timeout_sec + 5:
                return None

    def _stale(self, joints: Collection[str]) -> list[str]:
        return [name for name in joints if self.age_sec([name]) > self._stale_sec]

    def _take(self, reading: Reading) -> None:
        stamp = stamp_of(reading.message) or reading.received
        for name, position in zip(reading.message["name"], reading.message["position"], strict=False):
            before = self._samples.get(name)
            if position is not None and math.isfinite(position) and not (before and before.time == stamp):
                self._samples[name] = Sample(position, stamp, reading.fresh_since)


@asynccontextmanager
async def watching(robot: Robot, wiring: ArmWiring) -> AsyncIterator[JointWatch]:
    await robot.link.reader()
    if not (topics := wiring.joint_states):
        raise CapabilityUnavailableError(
            "No node publishes joint states.", "Start the arm's driver. To plan without it, give `start`."
        )
    if len(topics) > 1:
        require(Capability.ambiguous("arm", "arm.joint_states_topic", topics))
    feed = await robot.feeds.open(topics[0], JOINT_STATE)
    if feed.latest is None:
        await robot.feeds.wait(feed, FIRST_MESSAGE_SEC)
    with JointWatch(feed, robot.settings.safety.sensor_stale_sec).following() as watch:
        yield watch


def differences(
    model: Model, measured: Mapping[str, float], wanted: Mapping[str, float], radians: float
) -> list[str]:
    """A phrase for each joint that is further from where it should be than the tolerance."""
    return [
        f"{name} is at {measured[name]:.4f} {model.limits[name].unit}, not {value:.4f}"
        for name, value in wanted.items()
        if abs(offset(model, name, measured[name], value)) > model.tolerance(name, radians)
    ]


def offset(model: Model, joint: str, measured: float, wanted: float) -> float:
    """An endless joint may be reported with whole turns taken off."""
    endless = model.urdf.joints[joint].type == "continuous"
    return math.remainder(measured - wanted, math.tau) if endless else measured - wanted
