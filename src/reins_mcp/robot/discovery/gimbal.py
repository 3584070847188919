"""An rm-controls gimbal, and the message that stops it."""

from reins_mcp.links.writes import Publish
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.signals.gimbal_names import axes

COMMAND_TYPE = "rm_msgs/msg/GimbalCmd"
RATE, TRACK, DIRECT, TRAJ = range(4)


def quiet(topic: str) -> Publish:
    """Zero rates hold the present setpoint. An all-zero TRAJ would be a move."""
    return Publish(topic, COMMAND_TYPE, {"mode": RATE, "rate_yaw": 0.0, "rate_pitch": 0.0})


async def find_gimbal(survey: Survey) -> Finding:
    """`topics` has every gimbal's command topic, and `axes` the layout of each axis by its namespace."""
    topics = [t for t in survey.of_type([COMMAND_TYPE]) if (await survey.endpoints(t)).subscribers]
    if not topics:
        return Absent("gimbal", "No node subscribes to rm_msgs/GimbalCmd.", "Load the gimbal's controller.")
    found = {
        axis.namespace: axis.layout for axis in axes(survey.topics) if f"{axis.controller}/command" in topics
    }
    details = {"topic": topics[0], "type": COMMAND_TYPE, "topics": topics, "axes": found}
    if found:
        return Capability("gimbal", "CONFIRMED", "It takes commands and reports its axes.", details)
    return Capability("gimbal", "LIKELY", "It takes commands, but has no state topics.", details)
