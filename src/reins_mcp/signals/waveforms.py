"""Test signals as functions of time. The server imports this, so it needs no numpy."""

import math
from dataclasses import dataclass
from typing import Literal

from reins_mcp.errors import InvalidArgumentError

Shape = Literal["step", "sine", "square", "triangle", "chirp"]

_SAMPLES_PER_CYCLE = 4


@dataclass(frozen=True)
class Waveform:
    """A test signal. A step holds `offset + amplitude`; the other shapes swing that far around `offset`.

    A chirp sweeps from `frequency` to `end_frequency` (Hz), spending the same time on each octave.
    """

    shape: Shape
    amplitude: float
    duration_sec: float
    frequency: float = 1.0
    end_frequency: float = 10.0
    offset: float = 0.0

    def at(self, time: float) -> float:
        """Return the signal's value `time` seconds after its start."""
        cycles = self.frequency * time
        if self.shape == "chirp" and (rate := math.log(self.end_frequency / self.frequency)):
            cycles = self.frequency * self.duration_sec / rate * math.expm1(rate * time / self.duration_sec)
        if self.shape == "step":
            unit = 1.0
        elif self.shape == "square":
            unit = 1.0 if cycles % 1 < 0.5 else -1.0
        elif self.shape == "triangle":
            unit = abs((cycles - 0.25) % 1 * 4 - 2) - 1
        else:
            unit = math.sin(math.tau * cycles)
        return self.offset + self.amplitude * unit

    @property
    def extremes(self) -> tuple[float, ...]:
        """The values between which the whole signal stays."""
        peak = self.offset + self.amplitude
        return (peak,) if self.shape == "step" else (peak, self.offset - self.amplitude)

    def check_rate(self, rate_hz: float) -> None:
        """Raise `InvalidArgumentError` if `rate_hz` gives under four samples a cycle.

        With fewer, the robot would receive a different shape.
        """
        highest = {"step": 0, "chirp": max(self.frequency, self.end_frequency)}.get(
            self.shape, self.frequency
        )
        if rate_hz < _SAMPLES_PER_CYCLE * highest:
            raise InvalidArgumentError(
                f"A {self.shape} of {highest:g} Hz cannot be published at {rate_hz:g} Hz.",
                f"Raise publish_rate_hz to {_SAMPLES_PER_CYCLE * highest:g}, or lower the frequency.",
            )
