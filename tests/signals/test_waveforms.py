import numpy as np
import pytest
from scipy import signal

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.signals.waveforms import Waveform

TIME = np.arange(0.0003, 4, 0.001)
ANGLE = 2 * np.pi * 1.5 * TIME
SHAPES = {
    "step": np.ones_like(TIME),
    "sine": np.sin(ANGLE),
    "square": signal.square(ANGLE),
    "triangle": signal.sawtooth(ANGLE + np.pi / 2, 0.5),
    "chirp": signal.chirp(TIME, 1.5, 4, 12, "logarithmic", phi=-90),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_agree_with_scipy_and_stay_within_their_extremes(shape):
    wave = Waveform(shape, -2, 4, 1.5, 12, offset=0.5)
    values = [wave.at(time) for time in TIME]
    assert values == pytest.approx(0.5 - 2 * SHAPES[shape], abs=1e-9)
    assert (min(values), max(values)) == pytest.approx((min(wave.extremes), max(wave.extremes)), abs=0.01)


def test_a_rate_that_would_alias_is_refused():
    Waveform("step", 1, 1, 100).check_rate(1)
    with pytest.raises(InvalidArgumentError, match="12 Hz cannot be published at 40 Hz"):
        Waveform("chirp", 1, 1, 1, 12).check_rate(40)
