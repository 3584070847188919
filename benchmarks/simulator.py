"""What the simulator costs: processor time to start, and its share of a core in each state.

uv run python -m benchmarks.simulator
"""

import asyncio
import json
import statistics
import sys

import psutil
from websockets.asyncio.client import ClientConnection, connect

RUNS = 5
SAMPLE_SEC = 6
KITCHEN = {"header": {"frame_id": "map"}, "pose": {"position": {"x": 4.3}, "orientation": {"w": 1}}}


def cpu_sec(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


async def percent_of_core(process: psutil.Process) -> float:
    before = cpu_sec(process)
    await asyncio.sleep(SAMPLE_SEC)
    return 100 * (cpu_sec(process) - before) / SAMPLE_SEC


async def drain(socket: ClientConnection) -> None:
    async for _ in socket:
        pass


async def measure() -> dict[str, float]:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "reins_mcp.sim", "--port", "0", "--no-faults"), stdout=asyncio.subprocess.PIPE
    )
    try:
        assert child.stdout
        url = (await child.stdout.readline()).decode().strip()
        process = psutil.Process(child.pid)
        figures = {"start, CPU s": cpu_sec(process), "idle, %": await percent_of_core(process)}
        async with connect(url) as socket:
            draining = asyncio.create_task(drain(socket))
            for topic in ("/odom", "/tf", "/scan"):
                await socket.send(json.dumps({"op": "subscribe", "topic": topic}))
            figures["sending odometry, TF and scan, %"] = await percent_of_core(process)
            await socket.send(json.dumps({"op": "publish", "topic": "/goal_pose", "msg": KITCHEN}))
            figures["planning and navigating too, %"] = await percent_of_core(process)
            draining.cancel()
        return figures | {"memory, MB": process.memory_info().rss / 1e6}
    finally:
        child.kill()
        await child.wait()


if __name__ == "__main__":
    runs = [asyncio.run(measure()) for _ in range(RUNS)]
    for name in runs[0]:
        print(f"{name}: {statistics.median(run[name] for run in runs):.2f}")
