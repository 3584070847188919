"""Stopping everything: Reins' own commands, and whatever else drives the robot."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import CommandCancelledError, ReinsError, RobotError, SafetyStopError, UnreachableError
from reins_mcp.links.writes import StopStep
from reins_mcp.robot.arm import stopper as arm
from reins_mcp.robot.base import stopper as base
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.navigation import goals as navigation
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning import gimbal
from reins_mcp.robot.yunji import stopping as chassis
from reins_mcp.safety.commands import Command
from reins_mcp.safety.execution import USE_HARDWARE_STOP

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stopper:
    """How one kind of actuator is stopped, whoever is driving it."""

    name: str
    steps: Callable[[Robot, Discovered], Awaitable[Sequence[StopStep]]]
    """Empty if the robot has none. It must answer from what was discovered, without asking the robot."""
    is_at_rest: Callable[[Robot, Discovered], Awaitable[bool | None]]
    """Measured after the stop; None if nothing measures it."""


STOPPERS: tuple[Stopper, ...] = (
    Stopper("base", base.stop_steps, base.is_at_rest),
    Stopper("navigation", navigation.stop_steps, navigation.is_at_rest),
    Stopper("gimbal", gimbal.stop_steps, gimbal.is_at_rest),
    Stopper("chassis", chassis.stop_steps, chassis.has_no_task),
    Stopper("arm", arm.stop_steps, arm.is_at_rest),
)


async def stop_everything(robot: Robot, by: str, *, emergency: bool = False) -> dict[str, Any]:
    """Stop, measure and audit. Raises if the stop was not delivered or something still moves."""
    if emergency:
        robot.gate.latch.hold()
        reason: ReinsError = SafetyStopError(
            f"The emergency stop was set by {by}.", stop_reason="emergency_stop"
        )
    else:
        reason = CommandCancelledError(f"The command was stopped by {by}.", stop_reason="stop")
    if emergency or by != "the agent":
        robot.gate.approvals.void_all()
    commands = robot.gate.halt(reason)
    # A stop is carried through even if whoever asked for it goes away.
    return await asyncio.shield(_finish(robot, by, commands, emergency))


async def _finish(robot: Robot, by: str, commands: list[Command], emergency: bool) -> dict[str, Any]:
    report: dict[str, Any] = {"cancelled": [command.id for command in commands], "stopped": None}
    saving = asyncio.create_task(asyncio.to_thread(robot.gate.latch.save)) if emergency else None
    problems: list[ReinsError] = []
    with robot.gate.stopping():
        has_own = emergency and robot.settings.target.is_yunji
        engaging = asyncio.create_task(_engage_chassis(robot, problems)) if has_own else None
        at_rest = await _stop_actuators(robot, problems) if robot.settings.target.url != "none" else {}
        await asyncio.gather(*(command.done.wait() for command in commands))
        if engaging:
            report["chassis_emergency_stop"] = await engaging
    for command in commands:
        outcome = command.result()
        if outcome.get("stop_delivered") is False or outcome.get("stopped") is False:
            problems.append(RobotError(outcome["error"]))
    moving = [name for name, verdict in at_rest.items() if verdict is False]
    unknown = [name for name, verdict in at_rest.items() if verdict is None]
    report["stopped"] = False if moving else None if unknown or problems or not at_rest else True
    report["at_rest"] = at_rest
    if unknown:
        report["warnings"] = [
            f"Nothing measures whether the {name} is at rest: ask the person to look." for name in unknown
        ]
    if engaging:
        report.setdefault("warnings", []).append(chassis.FREE_WHEELING)
    if saving:
        report |= {"latched": True, "latch_saved": await saving}
    robot.gate.audit.record("emergency_stop" if emergency else "stop", by=by, errors=problems, **report)
    if moving:
        raise RobotError(
            f"The stop was sent, but the {' and the '.join(moving)} still moves.", USE_HARDWARE_STOP, **report
        )
    if problems:
        kind = UnreachableError if isinstance(problems[0], UnreachableError) else RobotError
        raise kind(f"The stop may not have reached the robot. {problems[0]}", USE_HARDWARE_STOP, **report)
    return report


async def _engage_chassis(robot: Robot, problems: list[ReinsError]) -> bool:
    try:
        await chassis.engage(robot)
    except ReinsError as error:
        problems.append(error)
        return False
    return True


async def _stop_actuators(robot: Robot, problems: list[ReinsError]) -> dict[str, bool | None]:
    """Stop what is known at once; then look again, since the graph may have changed, and stop what is new."""
    sending: dict[str, tuple[Sequence[StopStep], asyncio.Task[None]]] = {}
    superseded: list[asyncio.Task[None]] = []

    async def send(found: Discovered) -> None:
        for stopper in STOPPERS:
            steps = await stopper.steps(robot, found)
            before = sending.get(stopper.name)
            if steps and (before is None or before[0] != steps or before[1].done()):
                superseded.extend(before[1:] if before else ())
                sending[stopper.name] = (steps, asyncio.create_task(robot.gate.send_stop(steps)))
        await asyncio.sleep(0)

    found = robot.discovery.last
    try:
        if found:
            await send(found)
        await robot.link.reader()
        if not robot.link.is_settled:
            await send(await robot.discovery.glance())
        await send(found := await robot.discovery.current(0))
    except ReinsError as error:
        if not sending or isinstance(error, UnreachableError):
            problems.append(error)
    stoppers = [stopper for stopper in STOPPERS if stopper.name in sending]
    outcomes = await asyncio.gather(
        *(_measure(stopper, robot, found) for stopper in stoppers),
        *(task for _, task in sending.values()),
        return_exceptions=True,
    )
    await asyncio.gather(*superseded, return_exceptions=True)
    problems += [
        error if isinstance(error, ReinsError) else ReinsError(repr(error))
        for error in outcomes
        if isinstance(error, BaseException)
    ]
    return {
        s.name: verdict if isinstance(verdict, bool) else None
        for s, verdict in zip(stoppers, outcomes, strict=False)
    }


async def _measure(stopper: Stopper, robot: Robot, found: Discovered | None) -> bool | None:
    try:
        return await stopper.is_at_rest(robot, found) if found else None
    except ReinsError as error:
        logger.warning("The %s could not be measured: %s", stopper.name, error)
        return None
