"""How far from the truth the simulator's things are placed, and how long pictures and detections take.

It needs .ci/install/30-vision.sh.
"""

import asyncio
import math
import statistics
import tempfile
import time
from pathlib import Path
from random import Random

from tests.support import images
from tests.vision.projector import look, projecting_robot, show
from tests.vision.test_model import photo, with_extra
from tests.vision.test_objects import ON_THE_TABLE, error_m, stand

VIEWS = 100


async def placing_errors(rig, server):
    """From seeded poses in the kitchen that roughly face the table."""
    random, errors = Random(0), []
    for _ in range(VIEWS):
        x, y = random.uniform(3.5, 4.8), random.uniform(-1.9, 2.5)
        await stand(rig, server, x, y, math.atan2(-y, 5.6 - x) + random.uniform(-0.2, 0.2))
        seen = (await server.ok("detect_objects", labels=ON_THE_TABLE))["objects"]
        errors += [error_m(found) if found["position"] else math.inf for found in seen]
    return errors


async def median_ms(server, tool, rounds, **arguments):
    """After a first call, and with a new frame each time."""
    times = []
    for _ in range(rounds + 1):
        began = time.perf_counter()
        await look(server, tool, **arguments)
        times.append(1000 * (time.perf_counter() - began))
        await asyncio.sleep(0.23)
    return statistics.median(times[1:])


async def main(folder):
    async with projecting_robot("ros2", folder) as rig, with_extra(rig, folder) as server:
        errors = await placing_errors(rig, server)
        middle, worst = 100 * statistics.median(errors), 100 * max(errors)
        print(f"Placing {len(errors)} things: median {middle:.1f} cm, worst {worst:.1f} cm")
        print(f"The robot's detector: {await median_ms(server, 'detect_objects', 10):.0f} ms")
        await show(rig, "/rear/cup", images.encoded(photo("coffee"), "bgr8"))
        while (await server.call("detect_objects", topic="/rear/cup")).get("error_code") == "ROBOT_NOT_READY":
            pass
        print(f"The model: {await median_ms(server, 'detect_objects', 3, topic='/rear/cup'):.0f} ms")
        await show(rig, "/rear/wide", images.encoded(images.card(1920, 1080), "bgr8"))
        print(f"Raw 1080p: {await median_ms(server, 'get_camera_image', 20, topic='/rear/wide'):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
