"""A linear model of a process."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.bags.log import Array

Spectrum = NDArray[np.complex128]


@dataclass(frozen=True)
class Model:
    """numerator(s) / denominator(s) · exp(-delay·s), with the highest power first."""

    kind: str
    numerator: tuple[float, ...]
    denominator: tuple[float, ...]
    delay: float

    def at(self, omega: Array, extra_delay: float = 0.0) -> Spectrum:
        """Return the frequency response at `omega` (rad/s), with `extra_delay` seconds added to the delay."""
        s = 1j * omega
        rational = np.polyval(self.numerator, s) / np.polyval(self.denominator, s)
        return np.asarray(rational * np.exp(-s * max(self.delay + extra_delay, 0.0)))

    @property
    def gain(self) -> float:
        """The steady output for a unit input; for an integrating process, the steady slope."""
        return self.numerator[-1] / next(term for term in reversed(self.denominator) if term)

    def describe(self) -> dict[str, Any]:
        """Return the gain, delay, time constants, resonance and coefficients, for a tool's result."""
        poles = [pole for pole in np.roots(self.denominator) if pole]
        lags = sorted((-1 / pole.real for pole in poles if not pole.imag), reverse=True)
        described = {"type": self.kind, "gain": self.gain, "delay_sec": max(self.delay, 0.0)}
        described |= {"time_constants_sec": lags} if lags else {}
        for pole in poles:
            if pole.imag > 0:
                described |= {"natural_hz": abs(pole) / math.tau, "damping": -pole.real / abs(pole)}
        return described | {"numerator": list(self.numerator), "denominator": list(self.denominator)}


@dataclass(frozen=True)
class Fit:
    """A fitted model, how well it explains the data, and the measured and modelled output for plots."""

    model: Model
    alternatives: tuple[Model, ...]
    """Other models that the data allow. Gains must suit these too."""
    fit_pct: float
    unexplained_pct: float
    """What the model misses beyond white noise, against the output's variation."""
    noise: float
    time: Array
    measured: Array
    modelled: Array
    details: dict[str, float]
    first_order: Model | None = None
    """The best first-order model with delay, which is what tuning rules start from."""
