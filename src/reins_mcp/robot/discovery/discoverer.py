"""Keeps the robot's components and capabilities current."""

import asyncio
import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from reins_mcp.links.link import Link
from reins_mcp.links.writes import Write
from reins_mcp.messages.images import IMAGE_TYPES
from reins_mcp.robot.clock import CLOCK_TYPE
from reins_mcp.robot.discovery import cameras, common_capabilities, plugins
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding, require
from reins_mcp.robot.discovery.kinds import (
    INERT,
    Kind,
    is_built_in,
    load_failures,
    read_entries,
    registered_kinds,
)
from reins_mcp.robot.discovery.survey import Seen, Survey, claims
from reins_mcp.robot.transforms import TF_TYPES
from reins_mcp.safety.actuator import Actuator
from reins_mcp.settings.sections import Settings

T = TypeVar("T")

_DEPARTED_SEC = 60
_SENSOR_TYPES = (common_capabilities.SCAN_TYPE, CLOCK_TYPE, *TF_TYPES, *IMAGE_TYPES, *cameras.DETECTION_TYPES)


@dataclass(frozen=True)
class Discovered:
    """The result of one survey of the graph: the components, and a finding for each capability."""

    survey: Survey
    findings: dict[str, Finding]
    taken: float
    """When the survey began, by the monotonic clock."""
    services: frozenset[str] = frozenset()

    def of(self, kind: type[T]) -> list[T]:
        """The components of a class."""
        return [component for component in self.survey.components if isinstance(component, kind)]

    def finding(self, name: str) -> Finding:
        """The finding for a capability. It is `Absent` too if no installed kind knows the name."""
        uninstalled = Absent(
            name, f"No installed kind of component provides the {name}.", "Install that kind."
        )
        return self.findings.get(name, uninstalled)

    def usable(self, name: str) -> Capability | None:
        """The capability of this name, or None if it is absent or ambiguous."""
        finding = self.findings.get(name)
        return finding if isinstance(finding, Capability) and finding.is_usable else None

    def present(self) -> dict[str, Capability]:
        """The capabilities that were found, by name, including the ambiguous ones."""
        return {name: found for name, found in self.findings.items() if isinstance(found, Capability)}


class Discoverer:
    """Surveys a robot's graph and caches the result. `robot` is passed to each kind for its components."""

    def __init__(self, link: Link, settings: Settings, robot: object) -> None:
        self.last: Discovered | None = None
        """The latest findings, however old. They outlast a lost link, so that a stop knows where to go."""
        self.seen = Seen()
        self.on_change: list[Callable[[], None]] = []
        self.entries = read_entries(settings)
        self._link, self._settings, self._robot = link, settings, robot
        self._looking = asyncio.Lock()
        self._left_at: dict[Actuator, float] = {}

    @property
    def components(self) -> Sequence[Actuator]:
        """The components of the last survey. Before the first, those known from the settings alone."""
        if self.last:
            return self.last.survey.components
        return [
            component
            for kind in filter(is_built_in, registered_kinds())
            for component in kind.known(self._robot)
        ]

    @property
    def departed(self) -> list[Actuator]:
        """The components that recently left the graph. They may still be executing their last command."""
        return [each for each, left in self._left_at.items() if time.monotonic() - left < _DEPARTED_SEC]

    @property
    def missing(self) -> list[str]:
        """A sentence for each entry of `components:` that the last survey did not find."""
        found = {component.name for component in self.components}
        return [
            f"components.{name} is configured, but nothing takes its commands on "
            f"{', '.join(entry.options.commands)}."
            for name, entry in self.entries.items()
            if self.last and entry.kind != INERT and entry.options.commands and name not in found
        ]

    @property
    def plugin_faults(self) -> list[str]:
        """A sentence for each kind that failed to load or to discover. Its components may be missing."""
        return [*load_failures().values(), *(self.last.survey.faults if self.last else ())]

    @property
    def exemptions(self) -> list[str]:
        """A sentence for each topic of a type that can move a robot, which `kind: none` has exempted."""
        topics = self.last.survey.topics if self.last else {}
        types = {type_name for kind in registered_kinds() for type_name in kind.topic_types}
        return [
            f"components.{name} says that {topic} moves nothing, though it is a {topics[topic]}. It is not "
            "limited, stopped or measured."
            for name, entry in self.entries.items()
            for topic in entry.options.commands
            if entry.kind == INERT and topics.get(topic) in types
        ]

    def continue_from(self, earlier: "Discoverer") -> None:
        """Take over what an earlier discoverer of the same robot has seen, after a change of settings.

        Its components count as `departed`, so that one which leaves the graph meanwhile is not forgotten.
        """
        self.seen = earlier.seen
        known = [each for each in (*earlier.components, *earlier.departed) if each.is_own and each.can_move]
        self._left_at = dict.fromkeys(known, time.monotonic())

    def owner(self, write: Write) -> Actuator | None:
        """The component that a write moves; None if the write is unknown."""
        return next((component for component in self.components if claims(component, write)), None)

    def owners(self, *writes: Write) -> tuple[Actuator, ...]:
        """The components that these writes move, each once. Unknown writes are left out."""
        return tuple(dict.fromkeys(filter(None, map(self.owner, writes))))

    async def current(self, max_age_sec: float = 1) -> Discovered:
        """Return the last survey, or make a new one if it is older than `max_age_sec` or the connection."""
        oldest = time.monotonic() - max_age_sec
        await self._link.settle()
        reader = await self._link.reader()
        if (last := self.last) and last.survey.reader is reader and last.taken >= oldest:
            return last
        async with self._looking:
            if not (last := self.last) or last.survey.reader is not reader or last.taken < oldest:
                before, last = last, await self.survey_now()
                self._note_departures(last)
                self.last = last
                if before is None or (before.findings, before.services) != (last.findings, last.services):
                    for listener in self.on_change:
                        listener()
            return last

    def _note_departures(self, found: Discovered) -> None:
        present = {name for component in found.survey.components for name in component.commands}
        known = {each: found.taken for each in self.components if each.is_own and each.can_move}
        known |= {each: self._left_at[each] for each in self.departed}
        self._left_at = {
            each: left
            for each, left in known.items()
            if each.commands
            and present.isdisjoint(each.commands)
            and not any(each.forwards_to(other) for other in found.survey.components if other.is_own)
        }

    async def survey_now(self) -> Discovered:
        """Survey the graph now, even if ROS is still discovering it. This does not change `last`."""
        taken = time.monotonic()
        survey = Survey(await self._link.reader(), await self._link.topics(), self._settings, self.entries)
        survey.seen, kinds = self.seen, registered_kinds()
        # The kinds take turns, so what they will ask is asked first, all at once.
        types = {*_SENSOR_TYPES, *(type_name for kind in kinds for type_name in kind.topic_types)}
        await asyncio.gather(survey.ask_about(types), survey.actions(), survey.services())
        for kind in kinds:
            found = (
                kind.discover(self._robot, survey) if is_built_in(kind) else self._plugged_in(kind, survey)
            )
            for component in await found:
                component.name = _unused(component.name, survey.components)
                survey.components.append(component)
        findings = [
            finding for kind in reversed(kinds) for finding in await plugins.capabilities(kind, survey)
        ]
        findings += [
            await cameras.find_camera(survey),
            await cameras.find_object_detection(survey),
            await common_capabilities.find_transforms(survey),
            await common_capabilities.find_simulated_time(survey),
        ]
        if self._settings.target.is_yunji:
            findings = [_for_a_chassis(finding) for finding in findings]
        self.seen.scans.update(await survey.published([common_capabilities.SCAN_TYPE]))
        by_name = {finding.name: finding for finding in findings}
        return Discovered(survey, by_name, taken, frozenset(await survey.services()))

    async def _plugged_in(self, kind: Kind, survey: Survey) -> Sequence[Actuator]:
        return await plugins.discover(
            kind, self._robot, survey, self.last.survey.components if self.last else ()
        )

    async def require(self, name: str) -> Capability:
        """Return a usable capability, or raise CapabilityUnavailableError.

        If the last survey found it, that answer is used however old it is.
        """
        known = (await self.current(math.inf)).usable(name)
        return known or require((await self.current()).finding(name))


def _unused(name: str, components: Sequence[Actuator]) -> str:
    used = {component.name for component in components}
    return next(each for n in itertools.count(1) if (each := f"{name}_{n}" if n > 1 else name) not in used)


def _for_a_chassis(finding: Finding) -> Finding:
    """Reword an absent capability for a Yunji chassis, which has no nodes or topics."""
    if isinstance(finding, Capability) or finding.is_configured:
        return finding
    return Absent(
        finding.name,
        f"A Yunji chassis gives Reins no {finding.name.replace('_', ' ')}.",
        "If the robot also runs ROS, ask the person to add a second server with that as its target.",
    )
