"""Stopping everything: Reins' own commands, and whatever else drives the robot."""

import asyncio
import copy
import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from reins_mcp.errors import (
    CommandCancelledError,
    DeadlineError,
    ReinsError,
    RobotError,
    SafetyStopError,
    UnreachableError,
)
from reins_mcp.links.writes import Request, is_cancel
from reins_mcp.robot.component import Component, has_own_emergency_stop, own_components
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.actuator import Actuator, all_at_rest
from reins_mcp.safety.commands import Command
from reins_mcp.safety.stop import USE_HARDWARE_STOP, Stop
from reins_mcp.safety.unconfirmed import measure, with_plugin_timeout

logger = logging.getLogger(__name__)

AGENT = "the agent"


async def stop_everything(robot: Robot, by: str, *, emergency: bool = False) -> dict[str, Any]:
    """End Reins' commands, send every component's stop, measure rest, and audit and return the report.

    `by` names who asked, and `emergency` also sets the latch. Raises if the stop was not delivered or
    something still moves. Cancelling the call does not cancel the stop.
    """
    if emergency:
        robot.gate.latch.hold("agent" if by == AGENT else "person")
        reason: ReinsError = SafetyStopError(
            f"The emergency stop was set by {by}.", stop_reason="emergency_stop"
        )
    else:
        reason = CommandCancelledError(f"The command was stopped by {by}.", stop_reason="stop")
    if emergency or by != AGENT:
        robot.gate.approvals.void_all()
    commands = robot.gate.halt(reason)
    # A stop is carried through even if whoever asked for it goes away.
    return await asyncio.shield(_finish(robot, by, commands, emergency))


async def _finish(robot: Robot, by: str, commands: list[Command], emergency: bool) -> dict[str, Any]:
    saving = asyncio.create_task(asyncio.to_thread(robot.gate.latch.save)) if emergency else None
    stopping = _Stopping(robot, commands)
    with robot.gate.stopping():
        with_own = [each for each in own_components(robot) if emergency and has_own_emergency_stop(each)]
        engaging = asyncio.gather(*map(stopping.set_emergency_stop, with_own))
        if robot.settings.target.url != "none":
            await stopping.stop_components()
        # That something still moves is said at once. The commands report their own ends.
        await asyncio.gather(*(command.done.wait() for command in commands if not stopping.sees_motion))
        engaged = await engaging
    for outcome in (command.result() for command in commands):
        if outcome.get("stop_delivered") is False or outcome.get("stopped") is False:
            stopping.problems.append(RobotError(outcome["error"]))
    report = {"cancelled": [command.id for command in commands], **stopping.report()}
    for component, is_on in zip(with_own, engaged, strict=True):
        report[f"{component.name}_emergency_stop"] = is_on
        report.setdefault("warnings", []).extend(filter(None, [component.emergency_warning]))
    if saving:
        report |= {"latched": True, "latch_saved": await saving}
    robot.gate.audit.record(
        "emergency_stop" if emergency else "stop", by=by, errors=stopping.problems, **report
    )
    stopping.require_stopped(report)
    return report


class _Stopping:
    """One stop of all of a robot's components, and what came of it."""

    def __init__(self, robot: Robot, commands: Sequence[Command]) -> None:
        self.problems: list[ReinsError] = []
        self._unanswered: list[ReinsError] = []
        """The problems in which an action's server did not take its stop."""
        self._robot = robot
        self._held = frozenset[str]().union(*map(robot.gate.commands.held_by, commands))
        self._components: dict[str, Actuator] = {}
        self._at_rest: dict[str, bool | None] = {}
        self._sent: dict[str, tuple[Stop, asyncio.Task[None]]] = {}
        self._departed: set[str] = set()
        self._superseded: list[asyncio.Task[None]] = []
        self._repeating_stops = ExitStack()

    @property
    def sees_motion(self) -> bool:
        return False in self._at_rest.values()

    async def set_emergency_stop(self, component: Component) -> bool:
        try:
            with suppress(ReinsError):  # Then the stop is owed, and sent first on reconnecting.
                await self._robot.link.reader()
            await self._robot.gate.send_stop(Stop(component, occasion="emergency"))
            await with_plugin_timeout(component, component.confirm_emergency_stop())
        except Exception as error:  # One component's fault must not cost the others their stop.
            unconfirmed = RobotError(
                f"The {component.name} did not confirm its emergency stop: {error!r:.200}."
            )
            self.problems.append(error if isinstance(error, ReinsError) else unconfirmed)
            return False
        return True

    async def stop_components(self) -> None:
        """Stop what is known at once. Then look again, since the graph may have changed, and measure."""
        robot = self._robot
        with self._repeating_stops:
            try:
                await self._send_all(robot.discovery.components if robot.discovery.last else ())
                await robot.link.reader()
                if not robot.link.is_settled:
                    await self._send_all((await robot.discovery.survey_now()).survey.components)
                await self._send_all((await robot.discovery.current(0)).survey.components)
            except ReinsError as error:
                if not self._sent or isinstance(error, UnreachableError):
                    self.problems.append(error)
            measuring = [*map(self._measure, self._components.values())]
            for component in robot.discovery.departed:
                if not any(each.commands == component.commands for each in self._components.values()):
                    measuring.append(self._measure_departed(self._adopt(component)))
            verdicts = await asyncio.gather(*measuring)
        self._at_rest = dict(zip(self._components, verdicts, strict=True))
        await asyncio.gather(*self._superseded, return_exceptions=True)
        failures = await asyncio.gather(*(task for _, task in self._sent.values()), return_exceptions=True)
        for (stop, _), failure in zip(self._sent.values(), failures, strict=True):
            if isinstance(failure, BaseException):
                self.problems.append(
                    failure if isinstance(failure, ReinsError) else ReinsError(repr(failure))
                )
            if isinstance(failure, RobotError | DeadlineError) and any(map(is_cancel, stop.writes)):
                self._unanswered.append(failure)

    async def _send_all(self, discovered: Iterable[Actuator]) -> None:
        """What Reins has moved and not seen at rest is stopped too, even if it has left the graph."""
        unconfirmed = self._robot.gate.unconfirmed.unmeasured
        self._components = {name: each for name, each in unconfirmed.items() if each.measured_by}
        self._components |= {each.name: each for each in discovered if each.is_own}
        for component in self._components.values():
            self._send(component)
        await asyncio.sleep(0)

    def _send(self, component: Actuator) -> None:
        stop, before = Stop(component), self._sent.get(component.name)
        # A second call of a service that Reins knows nothing of may not be harmless.
        is_sent_once = not component.measured_by and all(isinstance(each, Request) for each in stop.writes)
        is_sent = stop.writes and is_sent_once and (before or component.resources & self._held)
        if is_sent or not (stop.writes or stop.refusals):
            return
        if (
            before is None
            or (before[0].writes, before[0].refusals) != (stop.writes, stop.refusals)
            or before[1].done()
        ):
            self._superseded.extend(before[1:] if before else ())
            self._sent[component.name] = (stop, asyncio.create_task(self._robot.gate.send_stop(stop)))
        if before is None:
            self._repeating_stops.enter_context(self._robot.gate.repeating_stop(stop))

    async def _measure(self, component: Actuator) -> bool | None:
        try:
            if (
                component.cached_stops is None
                and (sensed := await component.sense_for_stop()) is not component
            ):
                self._send(sensed)
        except Exception as error:  # One component's fault must not cost the others their stop.
            logger.warning("%s could not be read for its stop: %r", component.name, error)
        verdict = await measure(component)
        if not self._robot.gate.commands.is_using(component.resources):
            self._robot.gate.unconfirmed.note(component, verdict, was_written=False)
        return verdict

    def _adopt(self, departed: Actuator) -> Actuator:
        """Another component may have been given its name since it left."""
        if departed.name in self._components:
            departed = copy.copy(departed)
            departed.name = departed.commands[0]
        self._components[departed.name] = departed
        self._departed.add(departed.name)
        return departed

    async def _measure_departed(self, component: Actuator) -> bool | None:
        """Nothing takes its commands, so it is owed a stop only if it is seen to move."""
        if (verdict := await measure(component)) is False:
            self._send(component)
        return verdict

    def report(self) -> dict[str, Any]:
        """`stopped` is true only if every component was measured at rest and nothing else is in doubt."""
        unmeasured = self._robot.gate.unconfirmed.unmeasured
        doubts = [
            f"Reins wrote to {name}, and nothing measures what that did: ask the person to look. If it "
            "moves nothing, they can say so with `kind: none` under `components:`."
            for name in unmeasured
            if name not in self._at_rest
        ]
        doubts += [
            f"A stop has not yet reached {name}. Reins keeps trying." for name in self._robot.link.owed_names
        ]
        doubts += [*self._robot.discovery.missing, *self._robot.discovery.plugin_faults]
        warnings = [
            f"The node of {_in_words(name)} has died or was ended." for name in sorted(self._departed)
        ]
        warnings += [
            f"Nothing measures whether {_in_words(name)} is at rest{_silence(self._components[name])}: ask "
            "the person to look."
            for name, verdict in self._at_rest.items()
            if verdict is None
        ]
        warnings += [f"Nothing was sent to {_in_words(name)}: {why}." for name, why in self._unsent().items()]
        warnings += self._robot.discovery.exemptions
        if not self._components and not self.problems:
            warnings.append(
                "Reins knows of nothing that moves on this robot, so it sent and measured nothing."
            )
        stopped = all_at_rest([*self._at_rest.values(), *[None] * len(doubts + self.problems)])
        report = {"stopped": stopped, "at_rest": _with_rest_groups(self._at_rest, self._components)}
        return report | ({"warnings": warnings + doubts} if warnings or doubts else {})

    def require_stopped(self, report: Mapping[str, Any]) -> None:
        if moving := [name for name, verdict in self._at_rest.items() if verdict is False]:
            subject, unsent = " and ".join(map(_in_words, moving)), self._unsent()
            text = f"The stop was sent, but {subject} still moves."
            if isinstance(first := self._components[moving[0]], Component) and first.why_moving:
                text = f"The stop was sent, but {subject} still moves or soon will. {first.why_moving}"
            if moving[0] in unsent:
                text = f"Reins measures that {subject} still moves, and sent it nothing: {unsent[moving[0]]}."
            raise RobotError(text, USE_HARDWARE_STOP, **report)
        if self.problems and self.problems == self._unanswered and all(self._at_rest.values()):
            raise RobotError(
                f"The stop may not have reached the robot, which is measured at rest. {self.problems[0]} "
                "That node has died or hangs. ROS 2 lists a dead node for about 20 s.",
                "Look with list_nodes and get_logs, and have it restarted. Reins keeps sending the stop.",
                **report,
            )
        if self.problems:
            kind = UnreachableError if isinstance(self.problems[0], UnreachableError) else RobotError
            raise kind(
                f"The stop may not have reached the robot. {self.problems[0]}", USE_HARDWARE_STOP, **report
            )

    def _unsent(self) -> dict[str, str]:
        """Why some components have no stop."""
        return {
            name: each.why_no_stop
            for name, each in self._components.items()
            if isinstance(each, Component)
            and each.why_no_stop
            and name not in self._sent
            and not Stop(each).writes
        }


def _in_words(name: str) -> str:
    return name if name.startswith("/") else f"the {name}"


def _silence(component: Actuator) -> str:
    sensors = " and ".join(component.measured_by)
    return f", since {sensors} gave no fresh and valid reading" if sensors else ""


def _with_rest_groups(
    at_rest: Mapping[str, bool | None], components: Mapping[str, Actuator]
) -> dict[str, bool | None]:
    """Each component's rest under its name, and that of a group, such as all bases, under the group's."""
    verdicts = {name: [verdict] for name, verdict in at_rest.items()}
    for name, component in components.items():
        for group in component.rest_groups if isinstance(component, Component) else ():
            verdicts.setdefault(group, []).append(at_rest[name])
    return {name: all_at_rest(each) for name, each in verdicts.items()}
