"""What stops an arm.

MoveIt 2 takes a cancel of `execute_trajectory` only when the motion has ended. It would stop nothing, and
waiting for its answer would hold back the repeats of the event that does, so it is never sent.
"""

from reins_mcp.links.actions.track import cancel_step
from reins_mcp.links.writes import Insistent, StopStep
from reins_mcp.robot.discovery.arm import EXECUTE, STOP_EVENT, ArmWiring


def stop_event(space: str) -> Insistent:
    return Insistent(f"{space}/{STOP_EVENT}", "std_msgs/msg/String", {"data": "stop"})


def stop_all(wiring: ArmWiring, ros_version: int) -> list[StopStep]:
    """Every goal, whoever sent it. The controllers come before MoveIt's actions, which may answer late."""
    others = [action for action, kind in wiring.actions.items() if ros_version == 1 or kind != EXECUTE]
    actions = dict.fromkeys([*wiring.controllers, *others])
    return [*map(stop_event, wiring.move_groups), *(cancel_step(action, ros_version) for action in actions)]
