"""One server for several test robots."""

from contextlib import asynccontextmanager

from tests.support.client import reins
from tests.support.waiting import until

SPIN = {"direction": "rotate_left", "angle_deg": 1080, "speed_rps": 0.15, "wait_sec": 0, "timeout_sec": 600}


def by_name(answer, key):
    return {each["name"]: each[key] for each in answer["robots"]}


def under(target, *names):
    """The targets of some robots that are each under a namespace of one graph."""
    return {name: {**target, "namespace": f"/{name}"} for name in names}


async def until_ready(server, *names):
    async def have_bases():
        found = [await server.call("get_capabilities", robot=name) for name in names]
        return all(
            each["connected"] and {"base", "odometry"} <= each["capabilities"].keys() for each in found
        )

    await until(have_bases, "each robot to be discovered")


@asynccontextmanager
async def fleet_of(targets, folder, **settings):
    """A server for these `target:` sections by name, once it has found each robot's base."""
    robots = {name: {"target": target} for name, target in targets.items()}
    async with reins(None, folder, robots=robots, **settings) as server:
        await until_ready(server, *targets)
        yield server
