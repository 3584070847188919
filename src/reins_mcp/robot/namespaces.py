"""Finding the robots that share one graph."""

import itertools
import re

from reins_mcp.messages.names import namespace
from reins_mcp.robot.component import Component
from reins_mcp.robot.robot import Robot
from reins_mcp.settings.addresses import is_within

_OF_A_WHOLE_ROBOT = ("/robot_description", "/joint_states")


def robot_namespaces(robot: Robot) -> dict[str, str]:
    """Find the robots in the graph that Reins can move, and return each one's namespace by a name for it.

    The result is empty unless the last survey found at least two.
    """
    if (found := robot.discovery.last) is None:
        return {}
    components = [each for each in found.of(Component) if each.commands]
    spaces = {namespace(each.commands[0]) for each in components if each.carries_robot}
    spaces |= {
        namespace(topic)
        for topic in found.survey.topics
        if topic.endswith(_OF_A_WHOLE_ROBOT)
        and any(is_within(c.commands[0], namespace(topic)) for c in components)
    }
    # A driver may be deeper, as in /cart1/diff_drive_controller. The first part that differs is the robot.
    parts = [space.split("/") for space in sorted(spaces - {""})]
    depth = len(list(itertools.takewhile(lambda level: len(set(level)) == 1, zip(*parts, strict=False))))
    roots = sorted({"/".join(each[: depth + 1]) for each in parts})
    if len(roots) < 2 or any(len(each) <= depth for each in parts):
        return {}
    return {re.sub(r"\W", "_", root.rpartition("/")[2]): root for root in roots}
