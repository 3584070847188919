"""Measured joint positions. Several nodes may each publish some of them."""

import asyncio
import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from reins_mcp.errors import SensorStaleError
from reins_mcp.kinematics.model import Model
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

JOINT_STATE = "sensor_msgs/msg/JointState"
_POLL_SEC = 0.02
_STILL_SEC = 0.25
# Two ticks of a hobby servo's encoder, between which it may hunt while it holds.
_STILL_RAD = 0.004
_STILL_RPS = 0.05


@dataclass(frozen=True, slots=True)
class Sample:
    """One joint's measured position, in radians or metres, with its time in seconds."""

    position: float
    time: float
    """By the robot's clock if it stamps its messages."""
    fresh_since: float
    velocity: float = 0.0
    """As the driver reports it, or 0 if it reports none."""

    @property
    def turns_unmeasured(self) -> bool:
        """Whether it has a speed but a position of exactly 0, as from a driver that measures only speed."""
        return self.position == 0 and abs(self.velocity) > _STILL_RPS


@dataclass(frozen=True)
class JointTopics:
    """The topics on which joints are really measured.

    Messages from joint_state_publisher do not count as measurements, since it keeps republishing old
    positions with new stamps.
    """

    merged: str
    sources: tuple[str, ...] = ()
    """The drivers' topics from which joint_state_publisher makes `merged`."""
    is_restamped: bool = False
    """Whether nothing but joint_state_publisher publishes `merged`."""

    @property
    def measuring(self) -> tuple[str, ...]:
        """The topics that carry real measurements. Empty if joint_state_publisher has no source."""
        return self.sources if self.is_restamped else (self.merged, *self.sources)


async def find_joint_topics(survey: Survey, topic: str) -> JointTopics:
    """Find whether joint_state_publisher publishes `topic`, and from which drivers' topics."""
    topics = survey.of_type([JOINT_STATE])
    publishers = (await survey.publishers_of(topics)).get(topic, set())
    mergers = {node for node in publishers if "joint_state_publisher" in node.rpartition("/")[2]}
    sides = await survey.endpoints_of(topics if mergers else [])
    sources = [
        t for t, side in sides.items() if t != topic and mergers & {end.node for end in side.subscribers}
    ]
    # MoveIt's fake controller is a simulation, and publishes only while it moves.
    if not mergers or any(source.endswith("/fake_controller_joint_states") for source in sources):
        return JointTopics(topic)
    return JointTopics(topic, tuple(sources), publishers == mergers)


class JointStates:
    """The latest position of each joint, gathered from one or more JointState topics.

    `feeds` has the merged topic first, then the sources. A source's value for a joint overrides the merged
    one.
    """

    def __init__(self, topics: JointTopics, feeds: Sequence[Feed], stale_sec: float) -> None:
        self._topics, self._stale_sec = topics, stale_sec
        self._feeds = feeds[1:] if topics.is_restamped and topics.sources else feeds
        self._samples: dict[str, Sample] = {}
        self._sourced: set[str] = set()

    @contextmanager
    def following(self) -> Iterator["JointStates"]:
        """Take in the feeds' recent messages, and keep the positions current inside the block."""
        with ExitStack() as stack:
            for feed in self._feeds:
                take = partial(self._take, feed.topic != self._topics.merged)
                for reading in feed.recent:
                    take(reading)
                stack.enter_context(feed.listening(take))
            yield self

    def sample(self, joint: str) -> Sample | None:
        """A joint's latest sample however old, or None if it has had none."""
        return self._samples.get(joint)

    @property
    def positions(self) -> dict[str, float]:
        """The position of each joint whose reading is not stale, in radians or metres."""
        return {
            name: s.position for name, s in self._samples.items() if self.age_sec([name]) <= self._stale_sec
        }

    def age_sec(self, joints: Collection[str]) -> float:
        """The age of the oldest of these joints' readings."""
        since = (self._samples[name].fresh_since if name in self._samples else -math.inf for name in joints)
        return time.monotonic() - min(since, default=time.monotonic())

    async def wait(self, joints: Collection[str], timeout_sec: float) -> None:
        """Wait for each joint to have a reading that arrived after this call.

        After a short wait, an earlier reading is accepted if it is not stale. Raises SensorStaleError if a
        joint has no fresh reading by the timeout.
        """
        began = time.monotonic()
        while self.age_sec(joints) > (waited := time.monotonic() - began):
            if waited > timeout_sec or (waited > self._stale_sec / 2 and not self._stale(joints)):
                break
            await asyncio.sleep(_POLL_SEC)
        self.require_fresh(joints)

    def require_fresh(self, joints: Collection[str]) -> None:
        """Raise SensorStaleError if any of these joints has no reading, or only a stale one."""
        if stale := self._stale(joints):
            age = self.age_sec(stale)
            when = "no reading" if math.isinf(age) else f"no new reading for {age:.1f} s"
            raise SensorStaleError(
                f"{' or '.join(feed.topic for feed in self._feeds)} has given {when} of "
                f"{', '.join(stale[:8])}.",
                "Check the driver. A joint that is never published needs arm.assumed_positions.",
            )

    async def comes_to_rest(
        self, model: Model | None, joints: Collection[str], timeout_sec: float
    ) -> bool | None:
        """Whether new readings show the joints still for a quarter of a second. None if there are none."""
        began, anchors = time.monotonic(), dict[str, Sample]()
        while True:
            await asyncio.sleep(_POLL_SEC)
            waited, still = time.monotonic() - began, 0
            if not joints or not self._topics.measuring or (waited > self._stale_sec and self._stale(joints)):
                return None
            for name in joints:
                if (sample := self._samples.get(name)) and sample.fresh_since >= began:
                    anchor = anchors.setdefault(name, sample)
                    allowed = model.tolerance(name, _STILL_RAD) if model else _STILL_RAD
                    if abs(sample.position - anchor.position) > allowed or sample.turns_unmeasured:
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

    def _take(self, is_source: bool, reading: Reading) -> None:
        stamp = stamp_of(reading.message) or reading.received
        speeds = dict(zip(reading.message["name"], reading.message.get("velocity") or (), strict=False))
        for name, position in zip(reading.message["name"], reading.message["position"], strict=False):
            if is_source:
                self._sourced.add(name)
            elif name in self._sourced:
                continue
            before = self._samples.get(name)
            if position is not None and math.isfinite(position) and not (before and before.time == stamp):
                self._samples[name] = Sample(position, stamp, reading.fresh_since, speeds.get(name) or 0.0)


async def open_joint_states(robot: Robot, topics: JointTopics) -> JointStates:
    """Subscribe, and wait a moment for a first message. The states are current only while `following`."""
    feeds = [await robot.feeds.open(topic, JOINT_STATE) for topic in (topics.merged, *topics.sources)]
    awaited = feeds[1:] if topics.is_restamped and topics.sources else feeds[:1]
    if not any(feed.latest for feed in awaited):
        waits = [asyncio.ensure_future(robot.feeds.wait(feed, FIRST_MESSAGE_SEC)) for feed in awaited]
        try:
            (await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED))[0].pop().result()
        finally:
            for wait in waits:
                wait.cancel()
    return JointStates(topics, feeds, robot.settings.safety.sensor_stale_sec)


def differences(
    model: Model, measured: Mapping[str, float], wanted: Mapping[str, float], radians: float
) -> list[str]:
    """A phrase for each joint that is further from its wanted position than the tolerance `radians`."""
    return [
        f"{name} is at {measured[name]:.4f} {model.limits[name].unit}, not {value:.4f}"
        for name, value in wanted.items()
        if abs(offset(model, name, measured[name], value)) > model.tolerance(name, radians)
    ]


def offset(model: Model, joint: str, measured: float, wanted: float) -> float:
    """The measured minus the wanted position.

    For a continuous joint it is wrapped to ±π, since the driver may report it with whole turns taken off.
    """
    endless = model.urdf.joints[joint].type == "continuous"
    return math.remainder(measured - wanted, math.tau) if endless else measured - wanted
