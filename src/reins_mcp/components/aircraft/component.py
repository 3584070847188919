"""The kind `aircraft`. Reins never writes to one, not even a stop: zero velocity may not be a safe hover."""

import re
from collections.abc import Sequence
from typing import Any, NoReturn

from reins_mcp.errors import SafetyRejectedError
from reins_mcp.links.writes import Write
from reins_mcp.messages.names import namespace
from reins_mcp.messages.velocity import VELOCITY_TYPES
from reins_mcp.robot.component import Component, names_for
from reins_mcp.robot.discovery.options import TopicOptions
from reins_mcp.robot.discovery.survey import Survey, acting_nodes
from reins_mcp.robot.injection import DrivenField, Template
from reins_mcp.robot.odometry import ODOMETRY_TYPES
from reins_mcp.robot.odometry_state import describe_motion, rest_by_odometry, unknown_motion
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job
from reins_mcp.settings.sections import GraphName

# The interfaces of autopilots and of drones' drivers.
_PACKAGES = (
    *("mavros_msgs/", "px4_msgs/", "ardupilot_msgs/", "tello_msgs/", "ardrone_autonomy/", "bebop_msgs/"),
    *("crazyflie_interfaces/", "dji_sdk/", "dji_osdk_ros/", "psdk_interfaces/", "hector_uav_msgs/"),
)
# Ground robots use other messages of mavros_msgs too, such as RTCM.
_SIGNS = ("mavros_msgs/msg/State", *_PACKAGES[1:])
_SPACES = ("mavros", "fmu")


class AircraftOptions(TopicOptions):
    """The settings of an `aircraft` entry under `components:`."""

    odom_topic: GraphName | None = None
    """Its odometry."""


class Aircraft(Component):
    """A drone, whose state can be read and whose commands are all refused.

    Every name in the namespace `space` belongs to it. `space` is empty if it has no namespace to itself.
    """

    kind = "aircraft"
    precedence = 10
    options_type = AircraftOptions
    topic_types = (*VELOCITY_TYPES, *ODOMETRY_TYPES)
    grant_class = "flights"
    why_no_stop = "Reins never commands an aircraft, so its pilot must stop it"

    def __init__(
        self, robot: Robot, name: str, space: str, commands: Sequence[str], odometry: Sequence[str]
    ) -> None:
        super().__init__(robot, name, commands)
        self._space, self.measured_by = space, tuple(odometry)
        self._released = {
            name for entry in robot.discovery.entries.values() for name in entry.options.commands
        }

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """Find aircraft by the settings, by autopilot namespaces and types, and by takeoff and land names."""
        found = [
            cls(
                robot,
                name,
                "",
                [given.topic],
                [given.odom_topic] if given.odom_topic in survey.topics else [],
            )
            for name, given in survey.configured(cls.kind, AircraftOptions).items()
        ]
        signs = await _signs(survey)
        for name, space in zip(names_for(cls.kind, [f"{space}/" for space in signs]), signs, strict=True):
            commands, odometry = await _topics_of(survey, space, signs[space])
            # A rover may have an autopilot too, and the settings then say that it is a base.
            if not any(survey.assigned_kind(topic) in ("base", "steered_base") for topic in commands):
                survey.foreign_sensors.update(odometry)
            free = [each for each in commands if not survey.assigned_kind(each)]
            found.append(cls(robot, name, space, free, odometry))
        return found

    def claims(self, write: Write) -> bool:
        """Whether the write goes to one of its commands, or to a name in its namespace.

        Names in the namespace that an entry of `components:` lists are left to that entry.
        """
        is_inside = bool(self._space) and write.name.startswith(f"{self._space}/")
        return write.name in self.commands or (is_inside and write.name not in self._released)

    def check(self, write: Write) -> None:
        """Always raise SafetyRejectedError."""
        _refuse(write.name)

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """Refuse every raw write with SafetyRejectedError."""
        _refuse(write.name)

    async def drive_field(self, template: Template, rest: float) -> DrivenField:
        """Refuse every waveform with SafetyRejectedError."""
        _refuse(template.topic)

    @classmethod
    async def prepare_unclaimed(cls, robot: Robot, write: Write, duration_sec: float | None) -> None:
        """Refuse a write whose type is from the package of an autopilot or of a drone's driver."""
        if write.type.startswith(_PACKAGES):
            _refuse(write.name)

    async def measure_rest(self) -> bool | None:
        """Whether its odometry shows it at rest. None if that is not measured."""
        return await rest_by_odometry(self.robot, self.measured_by)

    async def state(self, frame: str | None) -> dict[str, Any]:
        """Its pose and velocity, from its first odometry topic."""
        if not self.measured_by:
            return unknown_motion(f"The {self.name} has no odometry.")
        return await describe_motion(self.robot, self.measured_by[0], None, frame)


def _refuse(name: str) -> NoReturn:
    raise SafetyRejectedError(
        f"{name} commands an aircraft, and Reins never does: its limits and stops are for machines "
        "on the ground.",
        "Reading works. If this is a ground vehicle, the person can name its topic under `components:`.",
        rule="aircraft",
    )


async def _signs(survey: Survey) -> dict[str, list[str]]:
    """The topics, services and actions that indicate an aircraft, grouped by its namespace."""
    names = {*survey.topics, *await survey.services(), *await survey.actions()}
    signs: dict[str, list[str]] = {}
    words = re.compile("|".join(map(re.escape, (*_SPACES, "takeoff", "take_off"))))
    for name in sorted(n for n in names if words.search(n) or survey.topics.get(n, "").startswith(_SIGNS)):
        parts, space = name.split("/"), namespace(name)
        if marks := [index for index, part in enumerate(parts[:-1]) if part in _SPACES]:
            signs.setdefault("/".join(parts[: marks[0] + 1]), []).append(name)
        elif parts[-1] in ("takeoff", "take_off") and f"{space}/land" in names:
            signs.setdefault(space, []).extend([name, f"{space}/land"])
        elif survey.topics.get(name, "").startswith(_SIGNS):
            signs.setdefault(space, []).append(name)
    # A driver's topics may lie in several namespaces, one inside the other.
    merged: dict[str, list[str]] = {}
    for space in sorted(signs, key=len):
        outer = next((each for each in merged if each and space.startswith(f"{each}/")), space)
        merged.setdefault(outer, []).extend(signs[space])
    return merged


async def _topics_of(survey: Survey, space: str, signs: Sequence[str]) -> tuple[list[str], list[str]]:
    """An aircraft's command and odometry topics: those in its namespace, and those of its driver nodes."""
    marked = [
        name for name in signs if survey.topics.get(name, "").startswith(_SIGNS) or name.endswith("/land")
    ]
    sides = await survey.endpoints_of([name for name in marked if name in survey.topics][:20])
    nodes = {
        end.node
        for name, side in sides.items()
        for end in (side.subscribers if name.endswith("/land") else side.publishers)
    }

    def is_inside(name: str) -> bool:
        return name.startswith(f"{space}/") if space else not namespace(name)

    velocities = await survey.endpoints_of(await survey.subscribed(VELOCITY_TYPES))
    odometry = await survey.endpoints_of(await survey.published(ODOMETRY_TYPES))
    commands = [topic for topic, side in velocities.items() if is_inside(topic) or nodes & acting_nodes(side)]
    commands += [name for name in signs if name.endswith(("/takeoff", "/take_off", "/land"))]
    measured = [
        t for t, side in odometry.items() if is_inside(t) or nodes & {end.node for end in side.publishers}
    ]
    # MAVROS also has an estimate from GPS, and a topic for what is sent to the autopilot.
    return commands, [topic for topic in measured if topic.endswith("/local_position/odom")] or measured
