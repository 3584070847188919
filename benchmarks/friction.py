"""Tune 21 motors with heavy friction, and 12 position loops around an inertia, in virtual time.

python -m benchmarks.friction. Each gets one tune_pid with its defaults. The verdict comes from a step that
is given to the motor directly, before and after.
"""

import asyncio
import itertools
import os
import tempfile
from functools import partial
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from reins_mcp.sim.gimbal.axis import EFFORT_LIMIT_NM, Motor
from tests.rules.scenario import scenario
from tests.rules.stand_ins.motors import GimbalYaw, JointLoop

MOTORS = [
    Motor(inertia, share * EFFORT_LIMIT_NM)
    for share, inertia in itertools.product((0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5), (0.005, 0.01, 0.03))
]
SERVOS = [
    {"inertia": inertia, "friction": friction, "effort": effort}
    for inertia, friction, effort in itertools.product((0.005, 0.02, 0.1), (0.0, 0.03), (3.0, 100.0))
]
SERVO_LOOP = {
    "command_topic": "/servo/command",
    "command_field": "data",
    "setpoint_field": "/servo/state.set_point",
    "feedback_field": "/servo/state.process_value",
    "output_field": "/servo/state.command",
    "gains_node": "/servo/pid",
}


async def step_error(holder, read, size):
    """The mean error over a second, as a share of the step. It leaves the setpoint where it was."""
    start, errors = holder.setpoint, []
    for setpoint in (start + size, start):
        holder.setpoint = setpoint
        for _ in range(100):
            await asyncio.sleep(0.01)
            errors.append(abs(setpoint - read()) / size)
    await asyncio.sleep(3)
    return sum(errors) / len(errors)


def tune(make, holder_of, read, arguments):
    """The result of tune_pid, and the step's error before and after it."""
    outcome = []

    async def script(graph, server):
        part = graph.parts[0]
        test = partial(step_error, holder_of(part), partial(read, part), arguments.get("amplitude", 0.1))
        outcome.append(await test())
        outcome.insert(0, await server.approved("tune_pid", **arguments, wait_sec=300))
        outcome.append(await test())

    with tempfile.TemporaryDirectory() as home:
        scenario(make, ros_version=1)(script)(Path(home))
    return outcome


def tune_gimbal(motor):
    return tune(partial(GimbalYaw, motor=motor), lambda p: p.axis, lambda p: p.axis.angle, {"axis": "yaw"})


def tune_servo(quantity="position", gains=None, **body):
    make = partial(JointLoop, quantity=quantity, gains=gains or {"p": 1.0, "d": 0.05}, **body)
    return tune(make, lambda part: part, lambda part: part.value, {"loop": SERVO_LOOP, "amplitude": 0.2})


def show(title, runs):
    rows = []
    for name, (result, before, after) in runs:
        rows.append((result.get("fit", {}).get("good", False), bool(result.get("kept")) and after < before))
        verdict = result.get("error") or f"fit {result['fit']['fit_pct']:.0f}%, kept: {result['kept']}"
        print(f"{name}  error {before:.3f} -> {after:.3f}  {verdict:.110}", flush=True)
    found, improved = map(sum, zip(*rows, strict=True))
    print(f"{title}: a model for {found} of {len(rows)}, and {improved} improved\n")


if __name__ == "__main__":
    show("Heavy friction", ((f"{m.inertia:5} kg m², {m.friction:.2f} N m", tune_gimbal(m)) for m in MOTORS))
    show("Position loops", ((body, tune_servo(**body)) for body in SERVOS))
