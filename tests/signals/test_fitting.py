"""Which linear model a log is given."""

import numpy as np
import pytest
from scipy.signal import lfilter, lsim

from reins_mcp.signals.fitting import fit_linear

TIME = np.arange(0, 6.3, 0.01)
SQUARE = 0.02 * np.sign(np.sin(np.pi * (TIME - 0.4))) * (TIME > 0.4)
NOISE = np.random.default_rng(0).normal(0, 1e-4, TIME.size)


@pytest.mark.parametrize("drift", [-0.2, -0.1, 0.1])
def test_a_drift_does_not_turn_the_sign_of_the_gain(drift):
    """A wheel with little damping, whose speed in a short test hardly tells of its steady gain."""
    pole = np.exp(-0.01 / 2)
    speed = lfilter([0, 100 * (1 - pole)], [1, -pole], SQUARE)
    fit = fit_linear(TIME, SQUARE, speed + drift * 0.01 * np.cumsum(speed) + NOISE)
    assert fit.model.gain > 0
    assert fit.fit_pct > 95


def test_an_inverse_response_that_the_log_shows_is_kept():
    _, response, _ = lsim(([-0.2 * 50, 50], [0.03, 0.4, 1]), SQUARE, TIME)
    model = fit_linear(TIME, SQUARE, response + NOISE).model
    assert model.numerator == pytest.approx((-10, 50), rel=0.1)
