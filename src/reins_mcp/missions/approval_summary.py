"""What a person is shown of a mission: each step in words, the totals, and the route."""

import math
from collections.abc import Sequence
from contextlib import suppress

from reins_mcp.components.base.predicted_motion import PredictedMotion
from reins_mcp.components.navigation.costmaps import Costmaps
from reins_mcp.components.navigation.overlay import gather_overlay
from reins_mcp.errors import ReinsError
from reins_mcp.messages.geometry import Transform
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.step import Course, Step

_STEP_SEC = 1
"""What checking and stopping add to each step."""
_MOST_MAPS = 4


def total_sec(steps: Sequence[Step]) -> int:
    """Estimate the whole seconds that the steps take, with an allowance for checking and stopping each."""
    return math.ceil(sum(step.duration_sec + _STEP_SEC for step in steps))


def summarize(
    steps: Sequence[Step],
    robots: Sequence[str | None],
    motions: Sequence[PredictedMotion],
    rounds: int,
    *,
    goes_on: bool,
) -> str:
    """The text for approval: a line of totals, then a line for each step of the first round.

    `robots` names each step's robot, and `goes_on` says whether the mission continues after a failed step.
    """
    count, (minutes, seconds) = len(steps) // rounds, divmod(total_sec(steps), 60)
    least = "at least" if any(step.unknown_until_run for step in steps) else "about"
    totals = [f"drives {least} {sum(predicted.length_m for predicted in motions):.1f} m"] if motions else []
    totals.append(f"takes {least} {f'{minutes} min ' * bool(minutes)}{seconds} s")
    lines = [
        f"A mission of {count} step{'s' * (count > 1)}{f', done {rounds} times' * (rounds > 1)}. In all it "
        f"{' and '.join(totals)}. "
        + (
            "It goes on after a step that fails, but not after a stop."
            if goes_on
            else "A step that fails ends it."
        )
    ]
    for index, step in enumerate(steps[:count]):
        unknown = dict.fromkeys(
            each.unknown_until_run for each in steps[index::count] if each.unknown_until_run
        )
        robot = f"{robots[index]}: " if robots[index] else ""
        lines.append(
            f"{index + 1}. {robot}{step.summary}"
            + "".join(f" Not fixed in advance: {each}." for each in unknown)
        )
    # No text of the caller's can begin a line of its own.
    return "\n".join(" ".join(line.split()) for line in lines)


def course_of(predicted: PredictedMotion, steps: Sequence[Step]) -> Course | None:
    """The whole route for the console to draw, with the obstacles seen from its start.

    None if no step has a course.
    """
    first = next((step.course for step in steps if step.course), None)
    return first and Course(predicted.path, predicted.pose.yaw, first.radius_m, first.obstacles)


async def draw_routes(driving: Sequence[tuple[Robot, PredictedMotion]]) -> bytes | None:
    """A PNG of the route of each robot that has a map and knows where it is, one above the other."""
    first: dict[Robot, PredictedMotion] = {}
    for robot, predicted in driving:
        first.setdefault(robot, predicted)
    drawn = [
        (robot.settings.target.name, picture)
        for robot, predicted in list(first.items())[:_MOST_MAPS]
        if (picture := await _draw_route(robot, predicted))
    ]
    if len(first) == 1 or not drawn:
        return drawn[0][1] if drawn else None
    return bytes(await driving[0][0].worker.run("reins_mcp.vision.pictures:stack", drawn))


async def _draw_route(robot: Robot, predicted: PredictedMotion) -> bytes | None:
    with suppress(ReinsError):
        grid, _ = await robot.part(Costmaps).read((await robot.discovery.require("map")).topic)
        overlay = await gather_overlay(robot, grid.frame)
        if overlay.robot:
            start = Transform.planar(*overlay.robot)
            overlay.path = [start.apply((x, y, 0))[:2] for x, y in predicted.path]
            drawn = await robot.worker.run(
                "reins_mcp.components.navigation.drawing:draw_map", grid, overlay, None
            )
            return bytes(drawn[0])
    return None
