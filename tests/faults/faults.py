"""Every fault. Each strikes a running motion, and returns the time from which the robot can be stopped."""

import asyncio
import os
import signal
import time
from contextlib import ExitStack, suppress

import psutil

from tests.faults.observer import STILL_SEC
from tests.support.processes import frozen


async def kill(run):
    os.killpg(os.getpgid(run.process.pid), signal.SIGKILL)
    return time.time()


async def freeze(run):
    run.process.suspend()
    struck = time.time()
    try:
        await run.observer.until_still(struck)
    finally:
        run.process.resume()
    return struck


async def cancel(run):
    run.calling.cancel()
    return time.time()


async def cut_link(run):
    run.network.cut()
    await _outage(run)
    run.network.mend()
    return time.time()


async def half_open_link(run):
    run.network.silence(forget=run.chance.random() < 0.5)
    # A shorter silence is no fault: a motion may rightly outlast it.
    await asyncio.sleep(2.2)
    await _outage(run)
    run.network.mend()
    return time.time()


async def restarted_bridge(run):
    await run.rig.command("refuse", on=True)
    await run.rig.command("drop")
    await _outage(run)
    await run.rig.command("refuse", on=False)
    return time.time()


async def frozen_sensor(run):
    how = run.chance.choice(["silent", "repeat"])
    await run.rig.command("freeze", topic=run.motion.sensor or "/odom", how=how)
    return time.time() if run.motion.sensor else await _stop_later(run)


async def garbage_frame(run):
    await run.rig.command("garbage")
    return await _stop_later(run)


async def clock_jump(run):
    await run.rig.command("clock_jump", by=run.chance.choice([-3600, 3600]))
    return time.time() if run.motion.follows_clock else await _stop_later(run)


async def paused_clock(run):
    await run.rig.command("pause", on=True)
    await asyncio.sleep(2)
    await _outage(run)
    await run.rig.command("pause", on=False)
    return time.time()


async def full_disk(run):
    """No file of the server's may grow past the middle of the audit log's next line."""
    (log,) = (run.server.home / "audit").glob("*.jsonl")
    run.process.rlimit(psutil.RLIMIT_FSIZE, (log.stat().st_size + 40, psutil.RLIM_INFINITY))
    stopped = await _stop_later(run)
    refusal = await run.server.fails("ROBOT_NOT_READY", "move", direction="rotate_left", angle_deg=90)
    assert "audit" in refusal["error"]
    run.process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    return stopped


async def starved(run):
    """The server and its children get the processor for a tenth of the time, in short turns."""
    processes = [run.process, *run.process.children()]
    stopping = asyncio.create_task(_stop_later(run, may_fail=True))
    while not stopping.done():
        with ExitStack() as stack:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    stack.enter_context(frozen(process))
            await asyncio.sleep(pause := run.chance.uniform(0.03, 0.3))
        await asyncio.sleep(pause / 9)
    return stopping.result()


async def thin_link(run):
    """The sensors alone send more than the link carries, and a camera is asked for too."""
    run.network.thin(run.chance.choice([20_000, 50_000, 200_000]))
    looking = asyncio.create_task(run.server.call("get_camera_image", topic="/camera/image_raw"))
    stopped = await _stop_later(run, may_fail=True)
    await run.observer.until_still(stopped)
    run.network.mend()
    await looking
    return stopped


async def _outage(run):
    await asyncio.sleep(run.chance.uniform(0.1, 1.5))


async def _stop_later(run, may_fail=False):
    """The motion may go on under this fault, and `stop` must still end it.

    With `may_fail`, the fault may keep Reins from measuring rest, and it may say so.
    """
    await asyncio.sleep(run.chance.uniform(0, STILL_SEC))
    asked = time.time()
    await run.check_claim(await (run.server.call if may_fail else run.server.ok)("stop"))
    return asked


FAULTS = {
    fault.__name__: fault
    for fault in (
        *(clock_jump, paused_clock, freeze, cancel, cut_link, half_open_link, restarted_bridge),
        *(frozen_sensor, garbage_frame, full_disk, starved, thin_link, kill),
    )
}
