"""The robot's URDF and SRDF, wherever its version of ROS keeps them."""

import math

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.links.parameters import rcl_value
from reins_mcp.links.writes import Request
from reins_mcp.robot.description_files import DescriptionFiles
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

URDF, SRDF = "robot_description", "robot_description_semantic"
_STRING = "std_msgs/msg/String"
_ANSWER_SEC = 5


async def read_description(robot: Robot, name: str = URDF, space: str = "") -> str | bytes | None:
    """The URDF or SRDF from the configured file, or else from the running robot. None if neither has it.

    `space` is the namespace to look in first.
    """
    return await configured_description(robot, name) or await live_description(robot, name, space)


async def configured_description(robot: Robot, name: str) -> bytes | None:
    """The XML of the file in `arm.urdf` or `arm.srdf`, with Xacro expanded. None if it is not set."""
    return await robot.part(DescriptionFiles).read("urdf" if name == URDF else "srdf")


async def live_description(robot: Robot, name: str, space: str) -> str | None:
    """The URDF or SRDF from the robot's parameters, or on ROS 2 also its topic. None if it has none.

    Raises CapabilityUnavailableError if there are several, and none is in `space` or the root namespace.
    """
    if robot.settings.target.url == "none":
        return None
    for max_age_sec in (math.inf, 1):
        survey = (await robot.discovery.current(max_age_sec)).survey
        if survey.reader.ros_version == 1:
            source = _choose(await survey.reader.parameter_names(), name, space)
            return _text(source and await survey.reader.get_parameter(source))
        if text := await _ros2_description(robot, survey, name, space):
            return text
    return None


async def node_parameter(robot: Robot, node: str, name: str) -> object:
    """A parameter of a node, or on ROS 1 of a namespace. None if there is no such node or parameter."""
    survey = (await robot.discovery.current(math.inf)).survey
    if survey.reader.ros_version == 1:
        return await survey.reader.get_parameter(f"{node}/{name}")
    if (service := f"{node}/get_parameters") not in await survey.services():
        return None
    request = Request(service, "rcl_interfaces/srv/GetParameters", {"names": [name]})
    values = (await robot.link.query(request, _ANSWER_SEC))["values"]
    return rcl_value(values[0]) if values else None


async def _ros2_description(robot: Robot, survey: Survey, name: str, space: str) -> str | None:
    """In move_group's own order: its parameter, then the topic."""
    if text := _text(await node_parameter(robot, f"{space}/move_group", name)):
        return text
    topics = [topic for topic in survey.of_type([_STRING]) if topic.endswith(f"/{name}")]
    if topic := _choose([each for each in topics if (await survey.endpoints(each)).publishers], name, space):
        if reading := await robot.feeds.read(topic, FIRST_MESSAGE_SEC, _STRING):
            return _text(reading.message["data"])
        # Without it, a planner would go on with other groups and other pairs of links that may touch.
        if name == SRDF:
            raise CapabilityUnavailableError(f"{topic} has a publisher but is silent.", "Set arm.srdf.")
    return _text(await node_parameter(robot, f"{space}/robot_state_publisher", name))


def _choose(known: list[str], name: str, space: str) -> str | None:
    found = sorted(each for each in known if each.endswith(f"/{name}"))
    preferred = [each for each in (f"{space}/{name}", f"/{name}") if each in found]
    if not preferred and len(found) > 1:
        raise CapabilityUnavailableError(
            f"There are several descriptions: {', '.join(found)}.",
            "Choose the robot with arm.joint_states_topic, or give its files as arm.urdf and arm.srdf.",
        )
    return next(iter(preferred or found), None)


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value.strip() else None
