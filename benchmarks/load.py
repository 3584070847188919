"""Mixed calls for a long time, to show what leaks: python -m benchmarks.load [--minutes N].

The server and its children are measured at the end of a round of calls, every minute, and once more when
the idle subscriptions have had time to go. The server's memory rises and falls within a round, so its figure
is the mean of five readings a second since the line before. The monitors wait as long as in the tests, and a
round that fails is printed and counted, so that other work on the machine does not end a long run.
"""

import argparse
import asyncio
import itertools
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.motions import GIMBAL_STATE
from tests.faults.observer import GIMBAL_COMMAND
from tests.support.client import reins
from tests.support.robots import twist
from tests.support.sim import sim_robot

READS = [
    *((tool, {}) for tool in ("get_state", "get_capabilities", "list_topics", "list_nodes", "list_services")),
    *((tool, {}) for tool in ("get_laser_scan", "get_camera_image", "get_map", "detect_objects")),
    *((tool, {}) for tool in ("get_tf_tree", "get_logs", "get_arm_state", "list_controllers", "preflight")),
    ("echo_topic", {"topic": "/odom", "duration_sec": 0.3}),
    ("get_topic_info", {"topic": "/scan"}),
    ("navigate", {"x": 4.3, "y": 0, "dry_run": True}),
]
# The server, with one addition: on SIGUSR1 it writes how many tasks it has.
COUNTING = """
import asyncio, os, signal, sys
from reins_mcp.cli import main
count = lambda *_: open(os.environ["TASKS"], "w").write(str(len(asyncio.all_tasks())))
signal.signal(signal.SIGUSR1, count)
sys.exit(main())
"""


async def one_round(rig, server, number):
    """Reads at once, each kind of motion, and calls that fail, are cancelled or meet a lost link."""
    side = 1 if number % 2 else -1
    await asyncio.gather(*(server.ok(tool, **arguments) for tool, arguments in READS))
    await server.fails("NOT_FOUND", "echo_topic", topic=f"/nothing_{number}")
    await server.fails(
        "SAFETY_REJECTED", "publish_message", topic="/cmd_vel", message=twist(rig, linear={"x": 9})
    )
    await server.ok("move", direction="rotate_left" if side > 0 else "rotate_right", angle_deg=10)
    plan = await server.ok("plan_to_joint_goal", positions={"joint1": 0.1 * side}, velocity_scaling=0.5)
    await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
    wave = {"field": "traj_yaw", "extra_fields": {"mode": 3}, "waveform": "sine", "amplitude": 0.1}
    topics = {"capture_topic": GIMBAL_STATE, "inject_topic": GIMBAL_COMMAND}
    capture = await server.ok("capture_inject_sync", **topics, **wave, frequency=2, duration_sec=1)
    await server.ok("inspect_bag", bag_path=capture["capture_id"])
    await server.ok("navigate", x=0.5 * side, y=0, wait_sec=0.5)
    await server.ok("stop")
    abandoned = asyncio.create_task(server.call("echo_topic", topic="/scan", duration_sec=20))
    await asyncio.sleep(0.1)
    abandoned.cancel()
    if number % 10 == 5:
        await rig.command("drop")
        await asyncio.sleep(1)
    await rig.command("reset")
    await asyncio.sleep(0.5)


async def keep_reading_memory(process, readings):
    while True:
        readings.append(process.memory_info().rss)
        await asyncio.sleep(0.2)


async def show(label, rig, server, tasks, readings):
    process = server.process
    process.send_signal(signal.SIGUSR1)
    await asyncio.sleep(0.2)
    children, bridge = process.children(recursive=True), await rig.command("clients")
    figures = (
        f"{statistics.mean(readings) / 1e6:.2f}",
        f"{sum(child.memory_info().rss for child in children) / 1e6:.1f}",
        *(len(children), process.num_threads(), tasks.read_text(), process.num_fds()),
        *(bridge["clients"], len(bridge["subscriptions"])),
    )
    print(f"{label:>16}" + "".join(f"{figure:>14}" for figure in figures), flush=True)
    readings.clear()


async def run(minutes, folder):
    tasks = folder / "tasks"
    options = {"command": [sys.executable, "-c", COUNTING], "env": {"TASKS": str(tasks)}}
    async with (
        sim_robot("ros2", folder) as rig,
        reins(rig, folder, arm={"execution_enabled": True}, **options) as server,
    ):
        headings = "server MB, children MB, children, threads, tasks, descriptors, sockets, subscriptions"
        print(f"{'minute (round)':>16}" + "".join(f"{name:>14}" for name in headings.split(", ")))
        began, shown, failed, readings = time.monotonic(), -1, 0, []
        reading = asyncio.create_task(keep_reading_memory(server.process, readings))
        for number in itertools.count():
            try:
                await one_round(rig, server, number)
            except AssertionError as error:
                print(f"Round {number + 1} failed: {error!s:.300}", flush=True)
                failed += 1
                await server.call("stop")
                await rig.command("reset")
            if (minute := int((time.monotonic() - began) / 60)) > shown and number % 10 != 5:
                await show(f"{(shown := minute)} ({number + 1})", rig, server, tasks, readings)
                if minute >= minutes:
                    break
        await asyncio.sleep(45)
        reading.cancel()
        await show("idle", rig, server, tasks, readings[-1:])
        print(f"{failed} of {number + 1} rounds failed.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=80)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(run(parser.parse_args().minutes, Path(folder)))


if __name__ == "__main__":
    main()
