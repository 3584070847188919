"""A waveform on one field of a topic: its messages, and their pacing."""

import copy
import itertools
import math
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reins_mcp.bags.capture import CapturedTopic
from reins_mcp.links.writes import Message, Publish
from reins_mcp.messages.paths import set_path
from reins_mcp.messages.stamps import from_seconds, to_seconds
from reins_mcp.robot.clock import Clock
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Trace
from reins_mcp.signals.waveforms import Waveform

MAX_FREE_AMPLITUDE = 1.0
_CLOCK_TIMEOUT_SEC = 1.0
_PREVIEW_SAMPLES = 21
_SWEEP_SAMPLES = 4000


@dataclass(frozen=True)
class Span:
    """The range, the integral and the duration of a signal, for checking against the limits."""

    extremes: Sequence[float]
    integrals: Sequence[float]
    """The lowest and the highest value of its integral: where a velocity leads."""
    seconds: float


@dataclass(frozen=True)
class Template:
    """A message in which one field varies."""

    topic: str
    type: str
    path: str
    fields: Message
    given: frozenset[str]
    """The paths that the caller gave values for."""
    stamp_paths: Sequence[str]
    """The stamps that are to hold the time of sending."""
    ros_version: int
    is_integer: bool = False

    def write(self, value: float, now: float | None = None) -> Publish:
        """The message with the field set to `value`. With `now`, the robot's time, it is stamped too."""
        message = copy.deepcopy(self.fields)
        set_path(message, self.path, round(value) if self.is_integer else value)
        return self.stamped(Publish(self.topic, self.type, message), now)

    def stamped(self, write: Publish, now: float | None) -> Publish:
        """A copy of a write with `stamp_paths` set to `now`, in seconds. With None, the write itself."""
        if now is None:
            return write
        message = copy.deepcopy(write.message)
        for path in self.stamp_paths:
            set_path(message, path, from_seconds(now, self.ros_version))
        return Publish(write.name, write.type, message)


@dataclass(frozen=True)
class DrivenField:
    """How a component lets a test signal drive one field of its command: the limits, and how it ends."""

    component: Actuator
    """The owner, with its sensors subscribed for this one command."""
    template: Template
    ending: str
    """What else is sent and how it ends, for the summary."""
    is_limited: bool
    check: Callable[[Span], None] = lambda span: None
    """Raises unless the field may do all that."""
    assumptions: Mapping[str, float] = field(default_factory=dict)
    last: Publish | None = None
    """A write that ends a signal which runs to its end. It is checked like any other, and is no stop."""
    stops_first: bool = False
    """Whether the owner's stop is sent before the signal, to clear an earlier command."""
    unit: str = ""
    before: float | None = None
    """The field's present value, where that is known. Both are for the picture of the signal."""


def velocity_unit(path: str) -> str:
    """The unit of a field of a Twist or an Ackermann command: m/s, rad/s or rad."""
    return "rad/s" if "angular" in path else "rad" if path.endswith("steering_angle") else "m/s"


def token_for(amplitude: float) -> str | None:
    """Return why a signal of this amplitude needs a confirmation token even in `sim` mode, or None."""
    too_large = abs(amplitude) > MAX_FREE_AMPLITUDE
    return f"An amplitude of {abs(amplitude):g} is over {MAX_FREE_AMPLITUDE:g}." if too_large else None


async def other_publishers(robot: Robot, topic: str) -> list[str]:
    """The names of the nodes that publish a topic, as the link lists them."""
    return sorted({end.node for end in (await (await robot.link.reader()).endpoints(topic)).publishers})


def is_unset(stamp: Any) -> bool:
    """Whether a stamp is missing or zero."""
    return not (to_seconds(stamp) if isinstance(stamp, dict) else stamp)


@dataclass
class Injection:
    """One waveform to send on one field at `rate_hz`, and the record of what was sent."""

    template: Template
    wave: Waveform
    rate_hz: float
    sent: CapturedTopic = field(init=False)
    """The values that went out, which a capture keeps beside the response."""
    warnings: list[str] = field(default_factory=list)
    count: int = 0
    longest_gap_sec: float = 0.0
    began: float = math.inf
    ended: float = math.inf
    """When the signal ended. This and `began` are by the monotonic clock."""

    def __post_init__(self) -> None:
        self.sent = CapturedTopic(self.template.type, ["value"])

    def describe(self) -> str:
        """The start of the summary for approval: the shape, amplitude, frequency, field and duration."""
        wave, template = self.wave, self.template
        pace = {"step": "", "chirp": f" from {wave.frequency:g} to {wave.end_frequency:g} Hz"}
        around = f" around {wave.offset:g}" if wave.offset else ""
        return (
            f"Send a {wave.shape} of amplitude {wave.amplitude:g}{around}"
            f"{pace.get(wave.shape, f' at {wave.frequency:g} Hz')} to {template.path} of {template.topic} "
            f"for {wave.duration_sec:g} s"
        )

    @property
    def needs_token(self) -> str | None:
        """Why the signal needs a token even in `sim` mode, or None. Fields named `rate_*` count too."""
        rates = (value for key, value in self.template.fields.items() if key.startswith("rate_"))
        return token_for(max((*self.wave.extremes, *rates), key=abs))

    def trace(self, unit: str, before: float | None) -> Trace:
        """The waveform for the console to draw. `before` is the field's current value, if known."""
        return Trace(self.template.path, self.wave.duration_sec, self.wave.at, before, unit)

    def sweep(self) -> tuple[float, float, float]:
        """The lowest and highest value of the signal's integral, and the integral of its absolute value.

        For a velocity, these are the extreme displacements and the distance travelled.
        """
        dt = self.wave.duration_sec / _SWEEP_SAMPLES
        # An irrational stride, so that the samples cannot all fall on one phase.
        steps = [self.wave.at((k + k * math.e % 1) * dt) * dt for k in range(_SWEEP_SAMPLES)]
        positions = [0.0, *itertools.accumulate(steps)]
        return min(positions), max(positions), sum(map(abs, steps))

    def preview(self) -> dict[str, Any]:
        """The result of a dry run: the message count, the first message, the range and some samples."""
        times = [self.wave.duration_sec * k / _PREVIEW_SAMPLES for k in range(_PREVIEW_SAMPLES)]
        return {
            "message_count": math.ceil(self.wave.duration_sec * self.rate_hz),
            "first_message": self.template.write(self.wave.at(0)).message,
            "stamped_fields": list(self.template.stamp_paths),
            "range": [min(self.wave.extremes), max(self.wave.extremes)],
            "samples": [[round(time, 4), round(self.wave.at(time), 6)] for time in times],
        }

    async def samples(self, clock: Clock, handle: Handle) -> AsyncIterator[tuple[float, float]]:
        """Yield the robot's time and the signal's value, at `rate_hz`. A missed sample is not sent late."""
        began = before = clock.now()
        slot, self.began = 0, time.monotonic()
        while (elapsed := (now := clock.now()) - began) < self.wave.duration_sec or not slot:
            clock.check(_CLOCK_TIMEOUT_SEC)
            if elapsed * self.rate_hz >= slot:
                self.longest_gap_sec, before = max(self.longest_gap_sec, now - before), now
                handle.progress(elapsed / self.wave.duration_sec)
                yield now, self.wave.at(elapsed)
                self.count += 1
                slot = math.floor(elapsed * self.rate_hz) + 1
            wait = began + min(slot / self.rate_hz, self.wave.duration_sec) - clock.now()
            await handle.sleep(min(max(wait, 0.001), 0.005) if clock.is_simulated else wait)
        self.ended = time.monotonic()
        clock.check(math.inf)  # A jump ahead also ends the loop.

    def note(self, now: float, value: float, ago_sec: float = 0.0) -> None:
        """Add a value to `sent`, as of `ago_sec` before the robot's time `now`."""
        stamp = from_seconds(now - ago_sec, self.template.ros_version)
        self.sent.add(time.monotonic() - ago_sec, {"header": {"stamp": stamp}, "value": value})

    def report(self) -> dict[str, Any]:
        """The result's keys: what was sent, with a warning if publishing paused."""
        warnings = list(self.warnings)
        if self.longest_gap_sec > max(3 / self.rate_hz, 0.1):
            warnings.append(
                f"Publishing paused for up to {self.longest_gap_sec:.2f} s, which distorts the signal."
            )
        return {
            "topic": self.template.topic,
            "field": self.template.path,
            "waveform": self.wave.shape,
            "amplitude": self.wave.amplitude,
            "duration_sec": self.wave.duration_sec,
            "publish_rate_hz": self.rate_hz,
            "messages_sent": self.count,
            "warnings": warnings,
        }


class SignalJob(Job):
    """A job that sends a waveform."""

    injection: Injection
    quiet_message: Message | None = None
    """The last message of a signal that runs to its end."""

    def note_lead(self, ago_sec: float) -> None:
        """Record the value that the field had `ago_sec` seconds before the signal, if that is known."""
