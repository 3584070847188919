"""Keeps the robot's capabilities current."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from reins_mcp.links.link import Link
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding, require
from reins_mcp.robot.discovery.finders import FINDERS
from reins_mcp.robot.discovery.sensors import SCAN_TYPE
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.settings.sections import Settings


@dataclass(frozen=True)
class Discovered:
    survey: Survey
    findings: dict[str, Finding]
    taken: float

    def usable(self, name: str) -> Capability | None:
        finding = self.findings[name]
        return finding if isinstance(finding, Capability) and finding.is_usable else None

    def present(self) -> dict[str, Capability]:
        return {name: found for name, found in self.findings.items() if isinstance(found, Capability)}


class Discoverer:
    def __init__(self, link: Link, settings: Settings) -> None:
        self.last: Discovered | None = None
        """The latest findings, however old. They outlast a lost link, so that a stop knows where to go."""
        self.scans_seen: set[str] = set()
        """Every lidar that has been published, so that one which vanishes is missed."""
        self.on_change: list[Callable[[], None]] = []
        self._link = link
        self._settings = settings
        self._looking = asyncio.Lock()

    async def current(self, max_age_sec: float = 1) -> Discovered:
        """Findings of the whole graph, of this session, and no older than asked."""
        oldest = time.monotonic() - max_age_sec
        await self._link.settle()
        reader = await self._link.reader()
        if (last := self.last) and last.survey.reader is reader and last.taken >= oldest:
            return last
        async with self._looking:
            if not (last := self.last) or last.survey.reader is not reader or last.taken < oldest:
                before, last = last, await self.glance()
                self.last = last
                if before is None or before.findings != last.findings:
                    for listener in self.on_change:
                        listener()
            return last

    async def glance(self) -> Discovered:
        """Look now, even at a graph that is still being discovered."""
        taken = time.monotonic()
        survey = Survey(await self._link.reader(), await self._link.topics(), self._settings)
        findings = await asyncio.gather(*(find(survey) for find in FINDERS))
        if self._settings.target.is_yunji:
            findings = [_for_a_chassis(finding) for finding in findings]
        self.scans_seen.update(await survey.published([SCAN_TYPE]))
        return Discovered(survey, {finding.name: finding for finding in findings}, taken)

    async def require(self, name: str) -> Capability:
        """A capability, without looking again if it was there last time."""
        known = (await self.current(math.inf)).usable(name)
        return known or require((await self.current()).findings[name])


def _for_a_chassis(finding: Finding) -> Finding:
    """The finders speak of nodes and topics, of which a chassis has none."""
    if isinstance(finding, Capability) or finding.is_configured:
        return finding
    return Absent(
        finding.name,
        f"A Yunji chassis gives Reins no {finding.name.replace('_', ' ')}.",
        "If the robot also runs ROS, ask the person to add a second server with that as its target.",
    )
