"""Finding the owner of a raw write, which gives the job that carries it."""

from reins_mcp.links.writes import Write
from reins_mcp.robot.component import Component
from reins_mcp.robot.raw.unknown import UnknownTarget
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job


async def owner_of(robot: Robot, write: Write) -> Component:
    """The component that claims a write, or else an `UnknownTarget`.

    A write counts as unknown only after a new survey of the graph, since its node may just have started.
    """
    was_known = robot.discovery.owner(write) is not None
    found = await robot.discovery.current(1 if was_known else 0)
    return next((each for each in found.of(Component) if each.claims(write)), None) or UnknownTarget(
        robot, write
    )


async def prepare_write(robot: Robot, write: Write, duration_sec: float | None = None) -> Job:
    """Return the job that the write's owner makes for it. The owner may raise to refuse it."""
    return await (await owner_of(robot, write)).prepare(write, duration_sec)
