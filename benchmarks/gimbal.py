"""Tune the simulator's gimbal in each of its 20 variations, through a real MCP client.

python -m benchmarks.gimbal [--as ros1|ros2] [--axis yaw|pitch]. Each gets a new server, and one tune_pid with
its defaults. The verdict on it comes from a separate step test, before and after.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.client import DEFAULT_MONITORS, reins
from tests.support.loops import COMMAND, GIMBAL
from tests.support.sim import sim_robot

VARIATIONS = range(1, 21)
MOST_SEC = 45


async def step_test(server, axis):
    square = {"waveform": "square", "amplitude": 0.08, "frequency": 0.5, "duration_sec": 3}
    topics = {"capture_topic": f"{GIMBAL}/{axis}/pos_state", "inject_topic": COMMAND}
    capture = await server.call(
        "capture_inject_sync", **topics, **square, field=f"traj_{axis}", quiet_window_sec=0
    )
    return await server.ok("analyze_gimbal_pid", bag_path=capture["capture_id"], axis=axis)


async def run(rig, folder, variation, axis):
    await rig.command("reset")
    motor = await rig.command("gimbal", variation=variation)
    async with reins(rig, folder, safety=DEFAULT_MONITORS) as server:
        before = await step_test(server, axis)
        began = time.monotonic()
        result = await server.call("tune_pid", axis=axis, wait_sec=200)
        seconds = time.monotonic() - began
        after = await step_test(server, axis)
    mended = not before["passed"] and result.get("kept") and after["passed"] and seconds < MOST_SEC
    print(
        f"{variation:2}  inertia {motor['inertia']:.4f}  friction {motor['friction']:.3f}  "
        f"delay {motor['delay_cycles']} ms  error {before['max_error']:.4f} -> {after['max_error']:.4f} rad  "
        f"{seconds:.1f} s  {'mended' if mended else result.get('error', 'NOT MENDED')}",
        flush=True,
    )
    return bool(mended), seconds, before["max_error"], after["max_error"]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--as", dest="dialect", choices=("ros1", "ros2"), default="ros1")
    parser.add_argument("--axis", choices=("yaw", "pitch"), default="yaw")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        async with sim_robot(options.dialect, folder := Path(name)) as rig:
            rows = [await run(rig, folder / str(number), number, options.axis) for number in VARIATIONS]
    mended, seconds, before, after = zip(*rows, strict=True)
    print(f"failed before and passed after: {sum(mended)} of {len(rows)}")
    print(f"tune_pid: median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s")
    print(f"steady error: {min(before):.4f} to {max(before):.4f} rad before, at most {max(after):.4f} after")


if __name__ == "__main__":
    asyncio.run(main())
