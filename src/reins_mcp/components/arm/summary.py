"""A plan in words and as a picture, for the person who approves it."""

import math
from itertools import pairwise

from reins_mcp.components.arm.manipulator import Manipulator
from reins_mcp.components.arm.plans import Plan
from reins_mcp.kinematics.poses import angle_between, link_pose

_SAMPLES = 40
_DIRECTIONS = (("forward", "back"), ("left", "right"), ("up", "down"))


def moves_only_fingers(arm: Manipulator, plan: Plan) -> bool:
    """Whether the plan moves only a gripper, whose controller takes only the last point."""
    chains = {name for group in arm.model.longest_chains() for name in group.joints}
    return bool(arm.wiring.grippers) and chains.isdisjoint(plan.group.joints)


def own_speed(arm: Manipulator, plan: Plan) -> str | None:
    """Name the device that is known to ignore the plan's timing, or return None if there is none.

    The name is worded to begin a sentence, such as "The gripper".
    """
    if moves_only_fingers(arm, plan):
        return "The gripper"
    is_stretch = any("stretch_controller" in name for name in arm.wiring.controllers)
    return "Outside its trajectory mode, a Stretch" if is_stretch else None


def describe(plan: Plan, untimed: str | None) -> str:
    """The plan's summary for approval. `untimed` names what ignores its timing, if something does."""
    opening = f"Move {plan.group.name or ', '.join(plan.group.joints)}"
    if untimed:
        opening += f". {untimed} chooses its own speed."
    else:
        opening += f" for {plan.motion.trajectory.duration:.1f} s."
    tool = _tool(plan, is_timed=not untimed)
    return " ".join([opening, tool, _joints(plan), _surroundings(plan), *plan.warnings])


async def picture(arm: Manipulator, plan: Plan) -> bytes:
    """A picture of the plan, drawn in the worker process. The latest one is cached."""
    if arm.memory.drawn is None or arm.memory.drawn[0] != plan.id:
        trajectory = plan.motion.trajectory
        arguments = plan.problem, trajectory, plan.link, f"{plan.id}: {trajectory.duration:.1f} s"
        arm.memory.drawn = (
            plan.id,
            await arm.robot.worker.run("reins_mcp.kinematics.picture:draw", *arguments),
        )
    return arm.memory.drawn[1]


def _length(metres: float) -> str:
    return f"{metres * 1000:.0f} mm" if metres < 0.095 else f"{metres * 100:.0f} cm"


def _tool(plan: Plan, *, is_timed: bool) -> str:
    trajectory, urdf = plan.motion.trajectory, plan.problem.model.urdf
    step = trajectory.duration / _SAMPLES
    states = (dict(zip(trajectory.joints, trajectory.at(n * step), strict=True)) for n in range(_SAMPLES + 1))
    poses = [link_pose(urdf, plan.link, {**plan.problem.start, **state}) for state in states]
    first, last = poses[0], poses[-1]
    strides = [math.dist(a.position, b.position) for a, b in pairwise(poses)]
    changes = [end - start for start, end in zip(first.position, last.position, strict=True)]
    ways = [
        f"{_length(abs(d))} {words[d < 0]}"
        for d, words in zip(changes, _DIRECTIONS, strict=True)
        if abs(d) >= 0.001
    ]
    text = f"{plan.link} ends {', '.join(ways) or 'where it began'}"
    if (turn := math.degrees(angle_between(first.orientation, last.orientation))) >= 1:
        text += f", turned by {turn:.0f}°"
    text += f", at ({', '.join(f'{round(x, 3) + 0.0:g}' for x in last.position)}) m in {urdf.root}."
    if sum(strides) >= 0.001:
        text += f" It travels {_length(sum(strides))}" + f" at up to {max(strides) / step:.2f} m/s" * is_timed
        heights = [pose.position[2] for pose in poses]
        if (over := max(heights) - max(heights[0], heights[-1])) > 0.02:
            text += f", rising {_length(over)} above both ends"
        if (under := min(heights[0], heights[-1]) - min(heights)) > 0.02:
            text += f", dipping {_length(under)} below both ends"
        text += "."
    return text


def _joints(plan: Plan) -> str:
    trajectory, model = plan.motion.trajectory, plan.problem.model
    columns = zip(trajectory.joints, zip(*trajectory.positions, strict=True), strict=True)
    spans = {name: max(values) - min(values) for name, values in columns}
    if len(spans) == 1:
        ((name, start),), (end,) = trajectory.state(0).items(), trajectory.positions[-1]
        ends = (f"{round(at, 3) + 0.0:g}" for at in (start, end))
        return f"{name} goes from {' to '.join(ends)} {model.limits[name].unit}."
    name = max(spans, key=lambda joint: spans[joint] / model.tolerance(joint, 1))
    span = _length(spans[name]) if model.limits[name].unit == "m" else f"{math.degrees(spans[name]):.0f}°"
    return f"The largest joint move is {span}, by {name}."


def _surroundings(plan: Plan) -> str:
    names = [obstacle.id for obstacle in plan.problem.obstacles]
    if not names:
        return "The scene has no objects, so only a person can tell that the way is clear."
    listed = ", ".join(repr(name) for name in names[:6]) + f" and {len(names) - 6} more" * (len(names) > 6)
    gap = "" if plan.motion.clearance_m is None else f", passing within {_length(plan.motion.clearance_m)}"
    return f"It avoids {listed}{gap}; nothing that is not in the scene is avoided."
