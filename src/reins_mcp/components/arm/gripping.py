"""Opening and closing a gripper."""

import dataclasses
import math
from contextlib import suppress

from reins_mcp.components.arm.execution import ArmPrediction
from reins_mcp.components.arm.manipulator import Manipulator
from reins_mcp.components.arm.stages import Stages
from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError
from reins_mcp.kinematics.hand import Hand
from reins_mcp.kinematics.poses import Positions
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.limits import require_at_most
from reins_mcp.safety.prediction import Prediction


class SetGripper(Stages):
    """Moves a gripper's joints to `wanted`, with at most `effort` newtons."""

    timeout_sec = 30

    def __init__(self, arm: Manipulator, hand: Hand, wanted: Positions, effort: float | None) -> None:
        if most := arm.robot.settings.arm.gripper_max_effort:
            require_at_most("An effort", effort or most, most, "N", "arm.gripper_max_effort")
        if beyond := arm.model.beyond_limits(wanted):
            raise InvalidArgumentError(f"{beyond[0]}.", "describe_manipulator lists the limits.")
        super().__init__(arm, hand, None, effort)
        self._wanted = wanted

    async def prepare(self, words: str) -> None:
        """Build `step`. `words` is the verb of its summary: `Open`, `Close` or `Move`."""
        limits = self.arm.model.limits
        ends = ", ".join(f"{name} to {at:g} {limits[name].unit}" for name, at in self._wanted.items())
        effort = f", with up to {self._effort:g} N" if self._effort else ""
        await self.declare(
            f"{words} the gripper: {ends}{effort}. It chooses its own speed. It may pinch what is between "
            "its fingers, or drop what it holds."
        )
        self.step = dataclasses.replace(self.step, plan=(self._wanted, self._effort), duration_sec=1)

    async def predict_step(self, prediction: Prediction) -> None:
        """Check the gripper, and record its new position for the later steps of a mission."""
        await self.check()
        prediction.of(ArmPrediction, self.arm.wiring.name).positions.update(self._wanted)

    async def run(self, handle: Handle) -> None:
        """Move the fingers. When they close, also find out whether they hold something."""
        if is_closing := self._is_closing():
            await self.close(handle, "Closing", self._wanted)
        else:
            await self.grip(handle, self._wanted, "Opening")
            self.holding = is_closing

    def _is_closing(self) -> bool | None:
        """Whether the motion closes the gripper. None if the description does not show which way closes."""
        with suppress(CapabilityUnavailableError):
            opened, now = self.hand.state("open"), self._states.positions
            gaps = [
                math.hypot(*(state[n] - opened[n] for n in self._wanted)) for state in (self._wanted, now)
            ]
            return self._wanted == self.hand.state("closed") or gaps[0] > gaps[1] + 1e-4
        return None
