"""A raw message for a joint controller, held for a time. A position is approached at a limited speed."""

import dataclasses
import math
from typing import Any

from reins_mcp.components.joint_controller.actuator import JointActuator
from reins_mcp.errors import ReinsError
from reins_mcp.kinematics.model import DEFAULT_VELOCITY
from reins_mcp.links.writes import Publish
from reins_mcp.robot.raw.publishing import MAX_HOLD_SEC, HeldMessage, quote
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.limits import has_bounds, require_at_most
from reins_mcp.safety.step import Step

_UNLIMITED = "The robot's description and joint states do not give all its limits, so Reins cannot limit it."
_VISIBLE, _STILL = 0.05, 0.004


def ending(controller: JointActuator) -> str:
    """A sentence for the approval summary that says how a command to this controller ends."""
    if writes := controller.finish_writes():
        return f"Then publish {quote(writes[0].message)}."
    return "The joint then holds its last setpoint."


def caveat(controller: JointActuator, write: Publish) -> str | None:
    """A warning for the summary if neither the URDF nor `safety.bounds` limits the write, or else None."""
    return (
        None if controller.is_limited or has_bounds(write, controller.robot.settings.safety) else _UNLIMITED
    )


class JointCommand(HeldMessage):
    """Publishes one command to a joint controller for `duration_sec`, or until its position ramp ends."""

    period_sec = 0.05

    def __init__(self, controller: JointActuator, write: Publish, duration_sec: float) -> None:
        super().__init__(write, duration_sec)
        self._discovered = self._controller = controller
        self._hold_sec, self._ramp_sec = duration_sec, 0.0
        self._start: list[float] = []
        self._ramped_sec = 0.0
        self._warnings: list[str] = []
        self.step = Step(summary=f"Command {controller.name}.", components=(controller,), names=(write.name,))

    async def check(self) -> None:
        """Read the joints, check the command against their limits, and work out the ramp and the summary."""
        controller = self._controller = await self._discovered.sensed(self.write)
        controller.check(self.write)
        values = controller.values(self.write.message)
        controller.check_travel([value * self._hold_sec for value in values])
        measured = controller.states.positions if controller.states else {}
        self._start = [measured[name] for name in controller.joints] if measured else []
        is_position = controller.quantity == "position"
        if is_position and self._start:
            self._ramp_sec = max(
                abs(to - at) / self._speed(n)
                for n, at, to in zip(controller.joints, self._start, values, strict=True)
            )
            require_at_most("A ramp", self._ramp_sec, MAX_HOLD_SEC, "s", "a raw message is a short command")
        self.duration_sec = max(self._hold_sec, self._ramp_sec)
        amounts = ", ".join(
            f"{name} {value:g}" for name, value in zip(controller.joints, values, strict=False)
        )
        sentences = (
            f"Send {controller.name} the {controller.quantity} {amounts or quote(self.write.message)} on "
            f"{self.write.name} for {self.duration_sec:.3g} s.",
            self._ramp_sec
            and f"It is reached by a ramp from {', '.join(f'{at:.3g}' for at in self._start)}.",
            ending(controller),
            unlimited := caveat(controller, self.write),
        )
        self.step = dataclasses.replace(
            self.step,
            summary=" ".join(str(sentence) for sentence in sentences if sentence),
            components=(controller,),
            writes=(self.write,),
            limited=not unlimited,
            assumptions=dict(zip(controller.joints, self._start, strict=False)) if is_position else {},
        )

    def _speed(self, name: str) -> float:
        """The ramp speed of a joint, in rad/s or m/s."""
        joint = self._controller.limits.get(name)
        full = (joint and joint.velocity) or DEFAULT_VELOCITY[joint.unit if joint else "rad"]
        return full * self._controller.robot.settings.arm.max_velocity_scaling

    def message_at(self, elapsed_sec: float) -> Publish:
        """The ramp's setpoint at this time, or the caller's message once the ramp has ended."""
        # A late message must not make up for lost time with a jump.
        self._ramped_sec = elapsed_sec = min(elapsed_sec, self._ramped_sec + 2 * self.period_sec)
        if elapsed_sec >= self._ramp_sec:
            return self.write
        controller, values = self._controller, []
        for name, at, to in zip(
            controller.joints, self._start, controller.values(self.write.message), strict=True
        ):
            # A joint may start just outside its limits.
            low, high = controller.limits[name].bounds if name in controller.limits else (-math.inf, math.inf)
            values.append(min(max(at + (to - at) * elapsed_sec / self._ramp_sec, low), high))
        return dataclasses.replace(self.write, message=controller.message(values))

    async def run(self, handle: Handle) -> None:
        """Hold the command, then finish any part of the ramp that late messages have delayed."""
        await super().run(handle)
        while self._ramped_sec < self._ramp_sec:
            await self.publish(handle, self._ramped_sec + self.period_sec)
            await handle.sleep(self.period_sec)

    async def settle(self, error: ReinsError | None) -> None:
        """Add a warning for each joint that should have moved visibly and did not."""
        controller, now = self._controller, self._positions()
        if error or not self._start or len(now) < len(self._start):
            return
        for name, at, value in zip(
            controller.joints, self._start, controller.values(self.write.message), strict=True
        ):
            asked = {"position": value - at, "velocity": value * self.duration_sec}.get(
                str(controller.quantity), 0
            )
            if abs(asked) > _VISIBLE and abs(now[name] - at) < _STILL:
                self._warnings.append(f"{name} did not move. Check that its motor is on.")

    def _positions(self) -> dict[str, float]:
        measured = self._controller.states.positions if self._controller.states else {}
        return {name: round(measured[name], 5) + 0.0 for name in self._controller.joints if name in measured}

    def report(self) -> dict[str, Any]:
        """Add the measured joint positions and any warnings."""
        unmeasured = (
            [] if self._controller.states else ["Its joints are not measured, so the effect is not known."]
        )
        warnings = [*self._warnings, *unmeasured]
        return (
            super().report() | {"positions": self._positions()} | ({"warnings": warnings} if warnings else {})
        )
