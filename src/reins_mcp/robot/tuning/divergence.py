"""Detecting from a loop's samples, as they arrive, that it is unstable."""

import math
from dataclasses import dataclass

_MOST_AMPLITUDES = 5
_SWING = 0.3
_MOST_SWINGS, _MOST_FLIPS = 6, 12


@dataclass
class _Reversals:
    """Counts how often a value goes from beyond one side of a band to beyond the other."""

    band: float
    count: int = 0
    side: float = 0.0

    def take(self, value: float) -> int:
        if abs(value) >= self.band:
            self.count += value * self.side < 0
            self.side = math.copysign(1, value)
        return self.count


class Divergence:
    """Detects a loop that runs away or oscillates during a step test around `centre`.

    `error` is the loop's control error when the test begins. With `angle`, differences are wrapped to ±π.
    """

    def __init__(
        self, centre: float, amplitude: float, error: float, effort_limit: float | None, *, angle: bool
    ):
        self.has_new_gains = False
        """Whether the gains are new. The old ones may ring: that is what is being mended."""
        self.centre, self.amplitude, self._angle = centre, amplitude, angle
        self._effort_limit = effort_limit or math.inf
        self.reach = _MOST_AMPLITUDES * amplitude + abs(self._wrapped(error))
        """How far from the centre the feedback may go."""
        self.step_to(centre)

    def step_to(self, setpoint: float) -> None:
        """Note a new setpoint, and start counting oscillations again."""
        self._setpoint = setpoint
        self._swings, self._flips = _Reversals(_SWING * self.amplitude), _Reversals(self._effort_limit)

    def feedback(self, value: float) -> str | None:
        """Take a feedback sample, and return the reason to stop the test, or None.

        It stops if the value is not finite, is too far from `centre`, or keeps oscillating with new gains.
        """
        if not math.isfinite(value):
            return f"The feedback is {value}."
        if (distance := abs(self._wrapped(value - self.centre))) > self.reach:
            return f"The feedback went {distance:.3g} from its start, over the limit of {self.reach:.3g}."
        if self._swings.take(self._wrapped(self._setpoint - value)) > _MOST_SWINGS and self.has_new_gains:
            return "With the new gains, the feedback oscillates without settling."
        return None

    def output(self, value: float) -> str | None:
        """The reason to stop if, on new gains, the output keeps flipping between its limits. Or None."""
        flips = self._flips.take(value) > _MOST_FLIPS and self.has_new_gains
        return "With the new gains, the output chatters between its limits." if flips else None

    def _wrapped(self, difference: float) -> float:
        return math.remainder(difference, math.tau) if self._angle else difference
