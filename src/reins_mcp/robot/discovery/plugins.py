"""Asking a plug-in's kind what it finds. Its faults are noted in the survey, which goes on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from reins_mcp.errors import UnreachableError
from reins_mcp.robot.discovery.capability import Finding
from reins_mcp.robot.discovery.kinds import Kind, is_built_in
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.cached_stops import ANSWER_SEC, cache_stops

logger = logging.getLogger(__name__)

T = TypeVar("T")


async def discover(
    kind: Kind, robot: object, survey: Survey, earlier: Sequence[Actuator]
) -> Sequence[Actuator]:
    """Run a plug-in's discovery with a time limit, and store the stops of the components that it finds.

    If it fails, return its components from `earlier`, so that they are still limited and stopped.
    """
    before = {each.commands: each for each in earlier if getattr(each, "kind", None) == kind.kind}
    found = await _guarded(kind, survey, lambda: kind.discover(robot, survey))
    if found is None:
        return list(before.values())
    await asyncio.gather(*(cache_stops(each, before.get(each.commands)) for each in found))
    return found


async def capabilities(kind: Kind, survey: Survey) -> Sequence[Finding]:
    """Ask a kind for its capabilities. A plug-in that raises or hangs gives none, and its fault is noted."""
    if is_built_in(kind):
        return await kind.capabilities(survey)
    return await _guarded(kind, survey, lambda: kind.capabilities(survey)) or ()


async def _guarded(kind: Kind, survey: Survey, ask: Callable[[], Awaitable[Sequence[T]]]) -> list[T] | None:
    try:
        return list(await asyncio.wait_for(ask(), ANSWER_SEC))
    except UnreachableError:
        raise
    except Exception as error:
        how = (
            f"gave no answer in {ANSWER_SEC:g} s"
            if isinstance(error, TimeoutError)
            else f"raised {error!r:.200}"
        )
        survey.faults.append(f"The plug-in for the kind {kind.kind} {how} while it looked at the graph.")
        logger.exception("%s", survey.faults[-1])
        return None
