"""Stopping several robots at once."""

import asyncio
from collections.abc import Mapping
from typing import Any

from reins_mcp.errors import DeadlineError, ReinsError, RobotError
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.stopping import stop_everything
from reins_mcp.safety.actuator import all_at_rest
from reins_mcp.safety.execution import outcome_of
from reins_mcp.safety.stop import USE_HARDWARE_STOP

ANSWER_SEC = 20.0
"""A robot that takes longer is reported as not known to have stopped. Its stop goes on."""

_under_way: set[asyncio.Task[ReinsError | None]] = set()


async def stop_fleet(robots: Mapping[str, Robot], by: str, *, emergency: bool = False) -> dict[str, Any]:
    """Stop all the robots in parallel, and return `stopped` and each one's result under `robots`.

    Raises RobotError, with the same keys, unless every stop succeeded.
    """
    reports: dict[str, dict[str, Any]] = {}

    async def stop(name: str) -> None:
        reports[name] = await stop_everything(robots[name], by, emergency=emergency)

    tasks = {name: asyncio.create_task(outcome_of(stop(name))) for name in robots}
    for task in tasks.values():
        _under_way.add(task)
        task.add_done_callback(_under_way.discard)
    await asyncio.wait(tasks.values(), timeout=ANSWER_SEC)
    late = DeadlineError(
        f"Its stop was not confirmed in {ANSWER_SEC:g} s. Reins keeps trying.", USE_HARDWARE_STOP
    )
    errors = {name: task.result() if task.done() else late for name, task in tasks.items()}
    results: list[dict[str, Any]] = [
        {
            "name": name,
            **({"stopped": None, **error.result()} if error else {"success": True, **reports[name]}),
        }
        for name, error in errors.items()
    ]
    # A failed stop may still have measured rest, which says nothing of what its failure left running.
    verdicts = [each["stopped"] if each["success"] or each["stopped"] is False else None for each in results]
    report: dict[str, Any] = {"stopped": all_at_rest(verdicts), "robots": results}
    if unmeasured := [each["name"] for each in results if each["success"] and not each["stopped"]]:
        report["warnings"] = [
            f"Not every part of {', '.join(unmeasured)} was measured at rest: ask the person to look."
        ]
    if failed := [name for name, error in errors.items() if error]:
        raise RobotError(
            f"Not known to have stopped: {', '.join(failed)}. {failed[0]}: {errors[failed[0]]}",
            USE_HARDWARE_STOP,
            **report,
        )
    return report
