"""Stops on an overloaded machine with a thin link: python -m benchmarks.overload [--stops N] [--busy N].

A ROS 1 test robot with a raw 1080p camera is reached over ssh, through a link of 5 MB/s. The console is open
in Chromium, and each stop is written behind 300 other calls. It needs root and the steps in .ci/install.
"""

import argparse
import asyncio
import shlex
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from playwright.async_api import expect

from benchmarks.stopping import show
from tests.support.browser import chromium, console_page
from tests.support.client import DEFAULT_MONITORS, Reins
from tests.support.pipes import SPIN, calls, piped
from tests.support.robots import until_moving
from tests.support.ros import ros_robot
from tests.support.ssh import across_a_network
from tests.support.waiting import until


async def stop_behind_calls(rig, client):
    """The milliseconds to the first zero; or None, with the reason, if the turn ended before the stop."""
    if not (started := await client.call("move", **SPIN))["success"]:
        return None, started["error"]
    await until_moving(rig)
    queued = [(number, "get_state", {}) for number in range(1, 301)]
    text, began = calls(*queued, ("stop", "stop", {})), time.time()
    client.process.stdin.write(text)
    for key in (*range(1, 301), "stop"):
        await client.answer(key)
    client.answers.clear()
    ended = await client.call("get_command_status", command_id=started["command_id"], wait_sec=30)
    if ended.get("stop_reason") != "stop":
        return None, ended["error"]
    zeros = await until(lambda: [t for t, *velocity in rig.velocities() if t > began and not any(velocity)])
    return 1000 * (zeros[0] - began), None


async def measure(folder, stop_count, busy_count):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        robot = await enter(ros_robot(1, folder / "ros"))
        rig, _ = await enter(across_a_network(robot, mb_per_sec=5))
        await rig.command("stream", topic="/camera/image_raw", rate_hz=10, image=[1920, 1080])
        client = await enter(piped(rig, folder, safety=DEFAULT_MONITORS))
        await client.call("get_state")
        (program := folder / "browser").write_text(
            f'#!/bin/sh\nexec {shlex.join(rig.prefix)} chromium "$@"\n'
        )
        program.chmod(0o755)
        browser = await enter(chromium(str(program)))
        page = await enter(console_page(browser, Reins(None, folder / "home", rig.prefix)))
        await expect(page.locator("#camera img")).to_be_visible()
        for _ in range(busy_count):
            busy = await asyncio.create_subprocess_exec(sys.executable, "-c", "while True: pass")
            stack.callback(busy.kill)

        moved = await client.call("move", direction="forward", distance_m=1, wait_sec=50)
        print(
            f"1 m: {moved.get('error', 'done')}, at x = {(await rig.command('state'))['x']:.3f}", flush=True
        )
        times = []
        while len(times) < stop_count:
            milliseconds, reason = await stop_behind_calls(rig, client)
            if reason:
                print(f"A turn ended before its stop: {reason}", flush=True)
            else:
                times.append(milliseconds)
        show("stop", times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=200)
    parser.add_argument("--busy", type=int, default=8, help="processes that only compute")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), arguments.stops, arguments.busy))


if __name__ == "__main__":
    main()
