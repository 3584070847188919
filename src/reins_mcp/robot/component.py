"""The base class of components. A component is a part of a robot that moves, such as a base or an arm.

A kind of component is a subclass, registered under the entry point group `reins_mcp.components`.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError, SafetyRejectedError, not_found
from reins_mcp.links.writes import StopStep, Write
from reins_mcp.messages.names import namespace
from reins_mcp.robot import health
from reins_mcp.robot.discovery.capability import Capability, Finding, require
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.discovery.kinds import INERT, registered_kinds
from reins_mcp.robot.discovery.options import Options
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.injection import DrivenField, Injection, SignalJob, Template
from reins_mcp.robot.loop_wiring import LoopWiring
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.stop import Stop

C = TypeVar("C", bound="Component")

Check = Callable[[Robot], Awaitable[health.Finding | None]]
"""A check of `preflight`, named after its function. None leaves it out of the report."""

_REPORTING_SEC = 1.0


class Component(Actuator):
    """The base class for a part of a robot that moves, such as a base, an arm or a gripper.

    Each survey of the graph makes new instances, so keep lasting state in `robot.part`.
    """

    kind: ClassVar[str]
    """Its name in the entry point, the settings and `get_capabilities`."""
    precedence: ClassVar[int] = 50
    """Kinds are discovered in rising order, and a name belongs to the first that claims it."""
    options_type: ClassVar[type[Options] | None] = None
    """What an entry of `components:` may hold. None if the kind cannot be configured there."""
    topic_types: ClassVar[tuple[str, ...]] = ()
    """The types of the topics whose publishers and subscribers `discover` asks for."""
    rest_groups: ClassVar[tuple[str, ...]] = ()
    """More keys of `at_rest` in which its rest counts, beside its own name."""
    carries_robot: ClassVar[bool] = False
    """Whether it moves the whole robot, and so everything that is mounted on it."""
    keeps_command_when_inactive: ClassVar[bool] = False
    """Whether its controller takes up its last command when started again, and so must be stopped first."""
    has_loops: ClassVar[bool] = False
    """Whether `loop` gives the control loops of its axes."""
    emergency_warning: ClassVar[str | None] = None
    """What the person must know after its own emergency stop was set."""
    release_names: ClassVar[tuple[str, ...]] = ()
    """The names that `release` writes."""

    is_default = False
    """Whether a tool that is given no `component` takes this one among several."""
    why_no_stop = "Reins knows no command that stops it"
    """For the result of `stop`, where `stop_writes` is empty. Empty if it needs no stop."""
    why_moving: str | None = None
    """For the result of `stop`, where `measure_rest` last gave false because of what drives it."""

    def __init__(self, robot: Robot, name: str, commands: Sequence[str]) -> None:
        self.robot, self.name = robot, name
        self.commands = tuple(commands)

    # The kind

    @classmethod
    def known(cls, robot: Robot) -> Sequence["Component"]:
        """The components that are known from the settings alone, for a stop before the first survey."""
        return ()

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence["Component"]:
        """The robot's components of this kind. A stop may be waiting for it, so it must be quick."""
        return cls.known(robot)

    @classmethod
    async def capabilities(cls, survey: Survey) -> Sequence[Finding]:
        """This kind's entries in `get_capabilities`. Called once every kind has been discovered."""
        return ()

    @classmethod
    def checks(cls, robot: Robot) -> Sequence[Check]:
        """The checks that this kind adds to `preflight`, for a robot that is connected."""
        return ()

    @classmethod
    async def check_query(cls, robot: Robot, request: Write) -> None:
        """Raise if a service call that changes nothing would still harm the robot."""

    @classmethod
    async def prepare_unclaimed(cls, robot: Robot, write: Write, duration_sec: float | None) -> Job | None:
        """Let the kind handle a raw write that no component claims.

        Return the job that sends it, raise to refuse it, or return None to leave it to the others.
        """
        return None

    # Writing

    @property
    def resources(self) -> frozenset[str]:
        """The component itself and its command topics, services and actions."""
        return frozenset({f"the {self.name}", *self.commands})

    def claims(self, write: Write) -> bool:
        """By default, whether the write's name is one of `commands`."""
        return write.name in self.commands

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """Return the job for a raw write that it claims, under the same rules as its own tools.

        By default this refuses with SafetyRejectedError.
        """
        raise SafetyRejectedError(
            f"Reins cannot apply the limits of the {self.name} to a raw {write.type}.", rule="type"
        )

    async def prepare_signal(self, injection: Injection) -> SignalJob | None:
        """Return a special job for sending a waveform, or None to have it sent through `drive_field`."""
        return None

    async def drive_field(self, template: Template, rest: float) -> DrivenField:
        """Return the limits for a field that a waveform or a tuning varies around the value `rest`.

        By default this refuses with InvalidArgumentError.
        """
        raise InvalidArgumentError(
            f"{template.topic} takes goals or a base's velocities, which cannot be driven this way.",
            "Use the topic of the controller beneath it.",
        )

    async def check_not_driving(self, other: Actuator) -> None:
        """Raise BusyError if this component has a goal for which it may move `other` at any moment."""

    def is_angle(self, path: str) -> bool:
        """Whether a field of its command is an angle in radians that wraps at a full turn."""
        return False

    async def loop(self, axis: str) -> LoopWiring:
        """The control loop of one of its axes, for `tune_pid`."""
        raise InvalidArgumentError(f"Reins knows no axes of the {self.name}.", "Describe the loop as `loop`.")

    # Stopping

    def stop_writes(self) -> Sequence[StopStep]:
        """Nothing by default. A kind overrides this, or explains in `why_no_stop` why it has no stop."""
        return ()

    async def is_reporting(self) -> bool:
        """Whether any topic of `measured_by` has given a new message in the last second."""
        feeds = [await self.robot.feeds.open(topic) for topic in self.measured_by]
        return any(feed.latest and feed.latest.age_sec < _REPORTING_SEC for feed in feeds)

    async def is_emergency_stopped(self) -> bool:
        """Whether an emergency stop of its own is on, whoever set it."""
        return False

    async def confirm_emergency_stop(self) -> None:
        """After `emergency_writes` were sent: raise unless it shows its emergency stop as on."""

    async def check_release(self) -> None:
        """Raise if its own emergency stop must stay on."""

    async def release(self, handle: Handle) -> None:
        """Release its own emergency stop, so that nothing resumes. Raise if it stays on."""

    # Reporting

    def describe(self) -> dict[str, Any]:
        """The component's name, kind, commands and sensors, as `get_capabilities` lists them."""
        return {
            "name": self.name,
            "kind": self.kind,
            "commands": list(self.commands),
            "measured_by": list(self.measured_by),
        }

    async def state(self, frame: str | None) -> dict[str, Any]:
        """The result of `get_state` for this component. A pose is given in `frame`, if that is set."""
        at_rest = await self.measure_rest()
        return {"is_moving": None if at_rest is None else not at_rest}

    async def robot_state(self) -> dict[str, Any]:
        """Keys that it adds to every result of `get_state`."""
        return {}


def kinds() -> list[type[Component]]:
    """Every registered kind."""
    registered: Sequence[object] = registered_kinds()
    return [kind for kind in registered if isinstance(kind, type) and issubclass(kind, Component)]


def own_components(robot: Robot) -> list[Component]:
    """This robot's components as last discovered, without other robots' in the graph. Does not wait."""
    return [each for each in robot.discovery.components if isinstance(each, Component) and each.is_own]


def has_own_emergency_stop(component: Component) -> bool:
    """Whether the component has writes that engage an emergency stop of its own."""
    return bool(Stop(component, occasion="emergency").writes)


def base_resources(robot: Robot) -> frozenset[str]:
    """Return the resources of the components that carry the robot, such as its base.

    A command reserves them so that no other command can drive the robot away meanwhile.
    """
    return frozenset[str]().union(*(each.resources for each in own_components(robot) if each.carries_robot))


def names_for(stem: str, commands: Sequence[str]) -> list[str]:
    """Return a name for each component of one kind, given each one's main command topic or action.

    A single component is named `stem`, such as `arm`. Several get names such as `left_arm` and `right_arm`.
    """
    if len(commands) == 1:
        return [stem]
    spaces = [namespace(command) for command in commands]
    marks = spaces if len(set(spaces)) == len(spaces) else commands
    words = (mark.strip("/").replace("/", "_") for mark in marks)
    return [word if stem in word.split("_") else f"{word}_{stem}".lstrip("_") for word in words]


def choose(found: Discovered, kind: type[C], capability: str, name: str | None) -> C:
    """The component that a tool acts on: the named one, or else the default or only one of this class.

    Without a name, raises CapabilityUnavailableError if there is none, or if there are several.
    """
    fitting = {each.name: each for each in found.of(kind) if each.is_own}
    if name is not None:
        return fitting[require_name(found, fitting, capability, name)]
    if len(chosen := [each for each in fitting.values() if each.is_default] or list(fitting.values())) == 1:
        return chosen[0]
    if chosen:
        raise several(found.finding(capability), list(fitting))
    require(found.finding(capability))
    raise CapabilityUnavailableError(f"The robot has no {capability}.", capability=capability)


def require_name(found: Discovered, fitting: Mapping[str, object], capability: str, name: str) -> str:
    """Return the key of `fitting` that matches `name` in any letter case, or raise why there is none."""
    for known in sorted(fitting, key=lambda known: known != name):
        if known.lower() == name.strip().lower():
            return known
    remediation = f"Give {' or '.join(fitting)}." if fitting else "get_capabilities lists the components."
    if other := next((each for each in found.of(Component) if each.name == name and each.is_own), None):
        raise InvalidArgumentError(
            f"{name} is a component of the kind {other.kind}. This call needs the kind {capability}.",
            remediation,
        )
    if (commands := found.survey.configured_commands(name)) and found.survey.assigned_kind(
        commands[0]
    ) != INERT:
        raise CapabilityUnavailableError(
            f"components.{name} is configured, but nothing takes its commands on {', '.join(commands)}.",
            "Start its driver, or ask the person to correct the entry.",
            capability=capability,
        )
    raise not_found("component", name[:100], fitting, remediation)


def several(finding: Finding, names: Sequence[str]) -> CapabilityUnavailableError:
    """The error for a call that names no component where several fit."""
    details = finding.details if isinstance(finding, Capability) and not finding.is_usable else {}
    setting = f", or ask the person to choose one with `{details['setting']}`" if details else ""
    return CapabilityUnavailableError(
        f"The robot's {finding.name} is ambiguous. It could be any of {', '.join(names[:20])}, "
        "and Reins does "
        "not guess.",
        f"Give `component`{setting}.",
        capability=finding.name,
        components=list(names),
        **details,
    )
