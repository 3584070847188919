"""Tune the 133 plants of Åström and Hägglund's batch, each from one noisy experiment.

python -m benchmarks.pid_plants [--experiment closed|open] [--every N]
"""

import argparse
import math
import statistics
from dataclasses import dataclass

import numpy as np
from scipy import signal

from reins_mcp.bags.capture import CapturedTopic
from reins_mcp.errors import NoSolutionError
from reins_mcp.signals.reports import propose_gains

SAMPLES = 4000
NOISE = 0.01


@dataclass(frozen=True)
class Plant:
    name: str
    lags: tuple
    delay: float = 0.0
    gain: float = 1.0
    integrates: bool = False
    inverse: float = 0.0
    resonant: float = 0.0

    def polynomials(self):
        denominator = np.poly1d([self.resonant**2, 1.4 * self.resonant, 1])
        for lag in self.lags:
            denominator *= np.poly1d([lag, 1])
        denominator *= np.poly1d([1, 0] if self.integrates else [1])
        return np.poly1d([-self.inverse * self.gain, self.gain]), denominator

    def at(self, s):
        numerator, denominator = self.polynomials()
        return numerator(s) / denominator(s) * np.exp(-self.delay * s)

    def reduced(self):
        """The lag and the delay that the half rule gives. A resonant pair counts as two lags of 0.7 T."""
        lags = sorted([*self.lags, *[0.7 * self.resonant] * 2, 0.0], reverse=True)
        first, second, *rest = [math.inf, *lags] if self.integrates else lags
        return first + second / 2, self.delay + second / 2 + sum(rest) + self.inverse

    def simc(self, closed_loop_lags=1):
        lag, delay = self.reduced()
        horizon = (1 + closed_loop_lags) * delay
        p = (1 if self.integrates else lag) / (self.gain * horizon)
        return p, p / min(lag, 4 * horizon)


def plants():
    t1 = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.3, 1.5, 2, 4, 6, 8, 10, 20, 50, 100, 200, 500)
    l1 = (0.01, 0.02, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
    tenths = [n / 10 for n in range(1, 12)]
    return [
        *(Plant(f"P1 T={t}", (t,), 1) for t in (*t1, 1000)),
        *(Plant(f"P2 T={t}", (t, t), 1) for t in (0.01, *t1)),
        *(Plant(f"P3 T={t}", (1, t, t)) for t in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 2, 5, 10)),
        *(Plant(f"P4 n={n}", (1,) * n) for n in range(3, 9)),
        *(Plant(f"P5 a={a}", (1, a, a**2, a**3)) for a in tenths[:9]),
        *(Plant(f"P6 L={d}", (1 - d,), d, integrates=True) for d in l1),
        *(Plant(f"P7 T={t} L={d}", (t, 1 - d), d, gain=t) for t in (1, 2, 5, 10) for d in l1),
        *(Plant(f"P8 a={a}", (1, 1, 1), inverse=a) for a in tenths),
        *(Plant(f"P9 T={t}", (1,), resonant=t) for t in tenths[:10]),
    ]


def simulate(plant, dt, count, control):
    """Step the plant exactly, with `control(k, output)` held for each period. Delays round to periods."""
    numerator, denominator = plant.polynomials()
    a, b, c, _, _ = signal.cont2discrete(signal.tf2ss(numerator.c, denominator.c), dt)
    lag = round(plant.delay / dt)
    state, inputs, outputs = np.zeros(len(a)), np.zeros(count + lag), np.zeros(count)
    b, c = b[:, 0], c[0]
    for k in range(count):
        outputs[k] = c @ state
        inputs[k + lag] = control(k, outputs[k])
        state = a @ state + b * inputs[k]
    return inputs[lag:], outputs


def period(plant, duration, count):
    dt = duration / count
    return plant.delay / math.ceil(plant.delay / dt) if plant.delay else dt


def experiment(plant, closed, seed):
    """A step and its return, with white noise of 1% of the output's step on the measurement.

    Closed: the setpoint steps under a PI loop half as fast as SIMC's, which also feeds the noise back.
    Open: the input steps.
    """
    lag, delay = plant.reduced()
    duration = 50 * delay if closed or plant.integrates else 10 * (min(lag, 50 * delay) + delay)
    dt = period(plant, duration, SAMPLES)
    count = round(duration / dt)
    steps = (np.arange(count) >= count // 10) & (np.arange(count) < count * 11 // 20)
    noise = NOISE * np.random.default_rng(seed).standard_normal(count)
    p, i = plant.simc(closed_loop_lags=3)
    integral = 0.0

    def control(k, output):
        nonlocal integral
        error = steps[k] - output - noise[k]
        integral += i * error * dt
        return p * error + integral if closed else steps[k]

    inputs, outputs = simulate(plant, dt, count, control)
    measured = outputs + noise * (1 if closed else np.ptp(outputs))
    track = CapturedTopic("log")
    for k in range(count):
        track.add(k * dt, {"u": inputs[k], "y": measured[k]})
    return {"/plant": track}


def judge(plant, p, i, d=0.0, filter_sec=0.0):
    """The true peak sensitivity, and the IAE after a unit load, which is infinite if the loop diverges."""
    _, delay = plant.reduced()
    s = 1j * np.geomspace(1e-4 / delay, 300 / delay, 20_000)
    sensitivity = np.abs(1 / (1 + plant.at(s) * (p + i / s + d * s / (1 + filter_sec * s)))).max()
    duration = 80 * delay + 12 * p / i + 12 / (i * plant.gain) * (not plant.integrates)
    dt = period(plant, min(delay / 50, duration / 8000), 1)
    memory = {"integral": 0.0, "slow": 0.0}

    def control(k, output):
        memory["integral"] += i * output * dt
        slope = (output - memory["slow"]) / (filter_sec + dt)
        memory["slow"] += slope * dt
        return 1 - p * output - memory["integral"] - d * slope

    error = np.abs(simulate(plant, dt, min(round(duration / dt), 200_000), control)[1])
    stable = error[-len(error) // 10 :].max() < 0.05 * error.max()
    return sensitivity, error.sum() * dt if stable else math.inf


def run(plant, closed, seed):
    """True peak sensitivity and load IAE against SIMC's; infinite both if nothing is proposed."""
    try:
        result = propose_gains(experiment(plant, closed, seed), "/plant.u", "/plant.y")
    except NoSolutionError:
        return math.inf, math.inf, "refused"
    sensitivity, iae = judge(plant, **result["gains"], filter_sec=result["derivative_filter_sec"])
    return sensitivity, iae / judge(plant, *plant.simc())[1], result["model"]["type"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiment", choices=("closed", "open"), default="closed")
    parser.add_argument("--every", type=int, default=1, help="take every Nth plant")
    options = parser.parse_args()
    rows = []
    for seed, plant in list(enumerate(plants()))[:: options.every]:
        rows.append(run(plant, options.experiment == "closed", seed))
        print("{:18} Ms {:5.2f}  IAE/SIMC {:5.2f}  {}".format(plant.name, *rows[-1]), flush=True)
    print(f"stable: {sum(row[1] < math.inf for row in rows)} of {len(rows)}")
    print(f"peak sensitivity at most 1.8: {sum(row[0] <= 1.8 for row in rows)} of {len(rows)}")
    print(f"highest peak sensitivity: {max(row[0] for row in rows):.2f}")
    print(f"median load IAE against SIMC PI: {statistics.median(row[1] for row in rows):.2f}")


if __name__ == "__main__":
    main()
