"""Finding an arm's gripper."""

from reins_mcp.components.arm.controllers import joints_of
from reins_mcp.components.arm.manipulator import Manipulator
from reins_mcp.kinematics.hand import Hand, find_hand


async def load_hand(arm: Manipulator, action: str | None = None, link: str | None = None) -> Hand:
    """The gripper that `action` commands, or else the one on the arm that carries `link` or the tool."""
    model, chains = arm.model, arm.model.longest_chains()
    carrying = [each for each in chains if link and set(each.joints) & set(arm.carrying(link))]
    actions = [action] if action else list(arm.wiring.grippers)
    joints = await joints_of(arm.robot, actions[0]) if len(actions) == 1 else ()
    if joints:
        return find_hand(model, None, joints)
    return find_hand(model, carrying[0] if carrying else arm.group(None), ())
