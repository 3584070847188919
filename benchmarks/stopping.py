"""How soon the robot gets its zero velocity: python -m benchmarks.stopping [--stops N] [--kills N].

A time runs from just before the client's call, or the signal, to the simulator's log of the message.
"""

import argparse
import asyncio
import itertools
import os
import signal
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.bags import write_bag
from tests.faults.network import network_to
from tests.support.client import DEFAULT_MONITORS, reins
from tests.support.pipes import calls, piped
from tests.support.robots import twist, until_stopped
from tests.support.sim import sim_robot
from tests.support.waiting import until


async def zero_after(rig, server, act):
    """Start a turn, act, and return the milliseconds to the first zero."""
    await rig.command("reset")
    message = twist(rig, angular={"z": 0.2})
    await server.ok("publish_message", topic="/cmd_vel", message=message, duration_sec=10, wait_sec=0)
    await until(lambda: len(rig.velocities()) > 2, "the turn")
    began = time.time()
    await act()
    zeros = await until(lambda: [t for t, *velocity in rig.velocities() if t > began and not any(velocity)])
    return 1000 * (zeros[0] - began)


async def stops(rig, server, count):
    return [await zero_after(rig, server, lambda: server.ok("stop")) for _ in range(count)]


async def kill(rig, folder):
    async with reins(rig, folder, safety=DEFAULT_MONITORS) as server:
        await server.ok("get_state")
        group = os.getpgid(server.process.pid)

        async def act():
            os.killpg(group, signal.SIGKILL)

        return await zero_after(rig, server, act)


async def exit_while_unreachable(rig, folder, is_cut, by_signal):
    """Lose the link in mid-turn with calls in flight, end the server, and time its exit in milliseconds."""
    await rig.command("reset")
    async with network_to(rig) as network, piped(rig, folder, target={"url": network.url}) as client:
        await client.spin(rig)
        network.cut() if is_cut else network.silence(forget=False)
        client.process.stdin.write(calls(*((number, "get_state", {}) for number in range(40))))
        await client.process.stdin.drain()
        began = time.monotonic()
        client.process.terminate() if by_signal else client.process.stdin.close()
        await until(lambda: client.process.returncode is not None, "the server to end")
        elapsed = 1000 * (time.monotonic() - began)
        network.mend()
        await until_stopped(rig)
        return elapsed


async def keep_busy(server, bag, done):
    """A camera streams, a bag is analysed and arm plans are searched, each without a pause."""

    async def repeat(name, step):
        for number in itertools.count():
            await step(number)
            done[name] = number + 1

    async def look(_):
        await server.ok("get_camera_image", topic="/camera/image_raw")
        await asyncio.sleep(0.1)

    async def analyse(number):
        os.utime(bag, (number, number))  # or the second answer would come from the cache
        await server.ok("inspect_bag", bag_path=str(bag), fields=["/state.point.x", "/state.point.y"])

    async def plan(number):
        goal, start = {"joint1": 1.2 + number % 100 / 1000}, {"joint1": -1.2}
        bent = {"joint2": 0.3, "joint3": 0, "joint4": 0}
        made = await server.ok("plan_to_joint_goal", positions=goal | bent, start=start | bent)
        await server.ok("discard_motion_plan", plan_id=made["plan_id"])

    tool = (await server.ok("compute_forward_kinematics", positions={"joint2": 0.3, "joint3": 0}))["pose"]
    await server.ok(
        "apply_collision_object", object_id="post", primitive_type="box", dimensions=[0.05] * 3, pose=tool
    )
    await asyncio.gather(repeat("pictures", look), repeat("analyses", analyse), repeat("plans", plan))


def show(name, times):
    worst = statistics.quantiles(times, n=100, method="inclusive")[98]
    print(
        f"{name}: median {statistics.median(times):.1f} ms, 99th percentile {worst:.1f} ms, "
        f"longest {max(times):.1f} ms, of {len(times)}",
        flush=True,
    )


async def measure(folder, stop_count, kill_count):
    bag = write_bag(folder / "big", "ros1", 100_000)
    async with sim_robot("ros1", folder) as rig:
        async with reins(rig, folder / "server", safety=DEFAULT_MONITORS) as server:
            show("stop", await stops(rig, server, stop_count))
            done = {}
            busy = asyncio.create_task(keep_busy(server, bag, done))
            await until(lambda: busy.done() or len(done) == 3, "each kind of work to have run once")
            times = await stops(rig, server, stop_count)
            assert not busy.done(), busy.exception()
            busy.cancel()
            show(f"stop, beside {done}", times)
        show("SIGKILL", [await kill(rig, folder / str(number)) for number in range(kill_count)])
        cases = itertools.product((True, False), repeat=2)
        show("exit, robot unreachable", [await exit_while_unreachable(rig, folder, *case) for case in cases])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=200)
    parser.add_argument("--kills", type=int, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), arguments.stops, arguments.kills))


if __name__ == "__main__":
    main()
