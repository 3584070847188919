"""The gripper, picking and placing."""

from typing import Any, Literal

from reins_mcp.components.arm.frames import Place
from reins_mcp.components.arm.gripping import SetGripper
from reins_mcp.components.arm.handling import Pick, PutDown
from reins_mcp.components.arm.hands import load_hand
from reins_mcp.components.arm.manipulator import Manipulator, open_manipulator, require_permitted
from reins_mcp.components.arm.planning import require_moves
from reins_mcp.components.arm.wiring import read_arms
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.hand import Hand
from reins_mcp.robot.component import Component
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.arguments import Name, Positive
from reins_mcp.toolsets.arm.shapes import Point, PoseArgument
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

_DEADLINE_SEC = 180


class FramedPoint(Point):
    """A position in metres in `frame_id`, by default the planning frame."""

    frame_id: str | None = None

    def place(self) -> Place:
        """Convert it to the planner's `Place`, with no orientation."""
        return PoseArgument(position=self, frame_id=self.frame_id).place()


async def _open(call: Call, component: str | None) -> tuple[Manipulator, str | None]:
    """The arm, and the action of the gripper if that is what `component` names."""
    check_mode(call.robot.settings)
    found = await call.robot.discovery.current()
    require_permitted(call.robot)
    commands = [name for each in found.of(Component) if each.name == component for name in each.commands]
    for wiring in await read_arms(found.survey):
        if action := next((name for name in wiring.grippers if name in commands), None):
            return await open_manipulator(call.robot, wiring.name), action
    return await open_manipulator(call.robot, component), None


async def _open_for_reaching(
    call: Call, component: str | None, target_link: str | None
) -> tuple[Manipulator, Hand, Group, str]:
    arm, action = await _open(call, component)
    group = arm.group(None)
    require_moves(arm, group, link := arm.tip(group, target_link))
    return arm, await load_hand(arm, action, link), group, link


@tool("command", needs="arm", deadline_sec=60, is_step=True)
async def set_gripper(
    call: Call,
    state: Literal["open", "closed"] | None = None,
    position: float | None = None,
    max_effort: Positive | None = None,
    component: str | None = None,
) -> dict[str, Any]:
    """Open or close the gripper. `holding` means its fingers stopped on something.

    Args:
        position: A joint position, in place of state.
        max_effort: In N.
    """
    if (state is None) == (position is None):
        raise InvalidArgumentError("Give either state or position.")
    arm, action = await _open(call, component)
    hand = await load_hand(arm, action)
    wanted = hand.state(state) if state else dict.fromkeys(hand.group.joints, position or 0.0)
    job = SetGripper(arm, hand, wanted, max_effort)
    await job.prepare({"open": "Open", "closed": "Close", None: "Move"}[state])
    return await call.run(job)


@tool("command", needs="arm", deadline_sec=_DEADLINE_SEC, is_step=True)
async def pick(
    call: Call,
    object_id: Name | None = None,
    label: Name | None = None,
    target_link: str | None = None,
    component: str | None = None,
) -> dict[str, Any]:
    """Grasp an object from above, attach it, and return to the present pose. A miss or a drop is a failure.

    Args:
        object_id: An id in the planning scene.
        label: A detect_objects label; needs depth. Takes the nearest.
        target_link: The link between the fingertips, if not the tool's.
    """
    if (object_id is None) == (label is None):
        raise InvalidArgumentError("Give either object_id or label.")
    job = Pick(
        *await _open_for_reaching(call, component, target_link), label or str(object_id), is_label=bool(label)
    )
    await job.declare(f"{job.words}.")
    return await call.run(job)


@tool("command", needs="arm", deadline_sec=_DEADLINE_SEC, is_step=True)
async def place(
    call: Call,
    position: FramedPoint | None = None,
    on: Name | None = None,
    target_link: str | None = None,
    component: str | None = None,
) -> dict[str, Any]:
    """Put the held object down, let go, and return to the present pose.

    Args:
        position: Where its bottom centre goes.
        on: An object's id, or a label of detect_objects.
    """
    where = position.place() if position else on
    if where is None or (position and on):
        raise InvalidArgumentError("Give either position or on.")
    job = PutDown(*await _open_for_reaching(call, component, target_link), where)
    await job.declare(f"{job.words}.")
    return await call.run(job)
