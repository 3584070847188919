"""The capabilities that belong to no component: transforms, the clock, and a sensor that is configured."""

from collections.abc import Collection

from reins_mcp.errors import did_you_mean
from reins_mcp.messages.names import namespace
from reins_mcp.robot.clock import CLOCK_TYPE
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.transforms import TF_TYPES

SCAN_TYPE = "sensor_msgs/msg/LaserScan"


async def find_transforms(survey: Survey) -> Finding:
    """The `tf` capability, with the /tf and /tf_static topics that belong to this robot."""
    topics = await survey.published(TF_TYPES)
    own = survey.own_topic or f"{survey.settings.target.namespace or ''}/"
    standard = [topic for topic in topics if topic.endswith(("/tf", "/tf_static"))]
    chosen = [topic for topic in standard if own.startswith(namespace(topic) + "/")]
    if not chosen and len({namespace(topic) for topic in standard}) == 1:
        chosen = standard
    if not chosen:
        return Absent("tf", "No node publishes /tf or /tf_static.", "Start robot_state_publisher.")
    return Capability("tf", "CONFIRMED", "Transforms are published.", {"topics": chosen})


async def find_simulated_time(survey: Survey) -> Finding:
    """The `simulated_time` capability, which is present if a node publishes /clock."""
    if "/clock" in await survey.published([CLOCK_TYPE]):
        details = {"topic": "/clock", "type": CLOCK_TYPE}
        return Capability("simulated_time", "CONFIRMED", "A node publishes the clock.", details)
    return Absent("simulated_time", "The robot runs on wall time.", "Nothing needs doing.")


def configured_sensor(survey: Survey, name: str, types: Collection[str], setting: str, topic: str) -> Finding:
    """The capability `name` on the topic that a setting gives, if the robot has that topic."""
    if survey.topics.get(topic) in types:
        details = {"topic": topic, "type": survey.topics[topic]}
        return Capability(name, "CONFIRMED", "It is set in the configuration.", details)
    reason = f"{setting} is {topic}, but the robot has no such topic of the right type."
    remediation = "Start its driver, or correct the setting."
    return Absent(name, reason + did_you_mean(topic, survey.of_type(types)), remediation, is_configured=True)
