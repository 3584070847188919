"""A topic, service or action that no component claims. Only `safety.bounds` can describe it."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

from reins_mcp.errors import InvalidArgumentError, SafetyRejectedError
from reins_mcp.links.writes import Goal, Publish, Request, StopStep, Write
from reins_mcp.messages.paths import leaves
from reins_mcp.messages.velocity import VELOCITY_TYPES, Velocity
from reins_mcp.robot.component import Component, kinds
from reins_mcp.robot.discovery.kinds import INERT
from reins_mcp.robot.injection import DrivenField, Template
from reins_mcp.robot.raw.calling import ServiceCall
from reins_mcp.robot.raw.goals import ActionGoal
from reins_mcp.robot.raw.publishing import DEFAULT_HOLD_SEC, HeldMessage, caveats, quote
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.speed_limits import check_speed
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import has_bounds, written_names
from reins_mcp.safety.policy import UNLIMITED
from reins_mcp.safety.step import Step

_CLASSES = {Publish: "messages on", Request: "calls of", Goal: "goals for"}
_INERT = "The configuration says that it moves nothing."


class UnknownTarget(Component):
    """A substitute component for a name that no real one claims, so that the gate can treat it alike.

    `blank` is a write to it, of which only the name, the type and the class are used.
    """

    kind = "unknown"

    def __init__(self, robot: Robot, blank: Write, stop: StopStep | None = None) -> None:
        super().__init__(robot, blank.name, [blank.name])
        self.grant_class = f"{_CLASSES[type(blank)]} {blank.name}"
        self.can_move = not any(
            entry.kind == INERT and blank.name in entry.options.commands
            for entry in robot.discovery.entries.values()
        )
        self._is_velocity = self.can_move and blank.type in VELOCITY_TYPES
        if stop is None and self._is_velocity:
            stop = Publish(blank.name, blank.type, Velocity().to_message(blank.type, {}))
        self._stop = stop
        self._is_shared = isinstance(blank, Request) and stop is None

    @property
    def resources(self) -> frozenset[str]:
        """Its own name. Empty for a service that has no stop, so that several calls of it can run at once."""
        return frozenset(() if self._is_shared else self.commands)

    def check(self, write: Write) -> None:
        """Apply the speed limits if the topic carries a Twist. Other types have no limits here."""
        if self._is_velocity and write.type in VELOCITY_TYPES:
            check_speed(Velocity.from_message(write.type, write.message), self.robot.settings.safety)

    def stop_writes(self) -> Sequence[StopStep]:
        """The stop that it was given, or else zero velocity for a Twist topic, or else nothing."""
        return (self._stop,) if self._stop else ()

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """Offer the write to each kind's `prepare_unclaimed`. If none takes it, send it as it is."""
        return await self._by_a_kind(write, duration_sec) or self.plain_job(write, duration_sec)

    def plain_job(self, write: Write, duration_sec: float | None) -> Job:
        """The job that sends the write as it is."""
        if isinstance(write, Goal):
            return self._goal(write)
        if isinstance(write, Request):
            return self._call(write, duration_sec)
        assert isinstance(write, Publish)
        return self._message(write, duration_sec)

    async def drive_field(self, template: Template, rest: float) -> DrivenField:
        """Let a signal drive the field, unless the topic carries action goals or a kind takes the write.

        Without a stop of its own, the signal ends with the value `rest`.
        """
        last = template.write(rest)
        if template.type.endswith("ActionGoal") or await self._by_a_kind(last, None):
            return await super().drive_field(template, rest)
        others = {path: value for path, value in leaves(template.fields) if path != template.path and value}
        sentences = [f"The other fields are {quote(others)}."] if others else []
        target, is_limited = self, self._is_limited(last)
        if self._stop is None and not rest and not others:
            # The caller has chosen none of its values, so this can be the stop.
            target = copy.copy(self)
            target._stop = last
        sentences.append(f"Then publish {quote((target._stop or last).message)}.")
        if target._stop is None:
            sentences.append("If it is stopped early, its last value stays: it has no stop in safety.bounds.")
        ending = " ".join([*sentences, *([] if is_limited else [UNLIMITED])])
        return DrivenField(target, template, ending, is_limited, last=None if self._stop else last)

    async def _by_a_kind(self, write: Write, duration_sec: float | None) -> Job | None:
        for kind in kinds():
            if job := await kind.prepare_unclaimed(self.robot, write, duration_sec):
                return job
        return None

    def _is_limited(self, write: Write) -> bool:
        return not self.can_move or has_bounds(write, self.robot.settings.safety)

    def _step(self, write: Write, sentences: Sequence[str]) -> Step:
        is_limited = self._is_limited(write)
        notes = caveats(is_bounded=is_limited, has_stop=bool(self._stop)) if self.can_move else [_INERT]
        return Step(
            summary=" ".join([*sentences, *notes]),
            components=(self,),
            names=written_names(write),
            writes=(write,),
            moves=self.can_move or bool(self._stop),
            limited=is_limited,
        )

    def _message(self, write: Publish, duration_sec: float | None) -> Job:
        if write.type.endswith("ActionGoal"):
            raise SafetyRejectedError(
                f"A goal that is published on {write.name} would bypass its action's rules, and no stop "
                "would cancel it.",
                "Call send_action_goal.",
                rule="type",
            )
        job = _UnmeasuredMessage(write, seconds := duration_sec or (DEFAULT_HOLD_SEC if self._stop else 0))
        sentences = [
            f"Publish {quote(write.message)} on {write.name} {f'for {seconds:g} s' if seconds else 'once'}."
        ]
        if self._stop:
            sentences.append(f"Then publish {quote(self._stop.message)}.")
        speed_mps = Velocity.from_message(write.type, write.message).linear if self._is_velocity else 0
        job.step = dataclasses.replace(self._step(write, sentences), distance_m=speed_mps * seconds)
        return job

    def _call(self, request: Request, duration_sec: float | None) -> Job:
        if duration_sec and not self._stop:
            raise InvalidArgumentError(f"duration_sec needs a stop for {request.name} in safety.bounds.")
        hold_sec, sentences = 0.0, [f"Call {request.name} with {quote(request.message)}."]
        if self._stop:
            hold_sec = duration_sec or DEFAULT_HOLD_SEC
            sentences.append(f"After {hold_sec:g} s, call it with {quote(self._stop.message)}.")
        return ServiceCall(self.robot, self._step(request, sentences), request, hold_sec)

    def _goal(self, goal: Goal) -> Job:
        step = self._step(goal, [])
        unknown = (
            "Reins does not know what this does, so it cannot limit it or undo it, only ask to cancel it."
        )
        note = _INERT if not self.can_move else "It is within safety.bounds." if step.limited else unknown
        summary = f"Send {goal.name} the goal {quote(goal.message)}. {note}"
        return ActionGoal(dataclasses.replace(step, summary=summary), goal)


class _UnmeasuredMessage(HeldMessage):
    def report(self) -> dict[str, Any]:
        return super().report() | {
            "note": "The topic has a subscriber. The message's effect is not measured."
        }
