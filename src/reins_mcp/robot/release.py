"""Releasing the emergency stop: the components' own first, and only then Reins' latch."""

from typing import Any

from reins_mcp.robot.component import has_own_emergency_stop, own_components
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.latch import latched_error
from reins_mcp.safety.step import Step

_BY_PERSON = "A person set the emergency stop, so only a person releases it."


class Release(Job):
    """The job that releases the emergency stop.

    It needs a confirmation token. If a person set the stop, it also needs a person's approval.
    """

    def __init__(self, robot: Robot) -> None:
        self._latch = robot.gate.latch
        self._components = tuple(each for each in own_components(robot) if has_own_emergency_stop(each))
        self._released = False
        self.needs_robot = bool(self._components)
        self.step = self._step()

    async def is_needed(self) -> bool:
        """Whether Reins' latch, or any component's own emergency stop, is set."""
        return self._latch.is_set or any([await each.is_emergency_stopped() for each in self._components])

    def _step(self) -> Step:
        own = "".join(
            f" That cancels what the {each.name} has paused, and releases its own software emergency stop."
            for each in self._components
        )
        return Step(
            summary=f"Release the emergency stop, so that the agent can command the robot again.{own}",
            components=self._components,
            category="releases of the emergency stop",
            names=tuple(name for each in self._components for name in each.release_names),
            moves=False,
            never_granted=True,
            while_latched=True,
            needs_token="The emergency stop is released only with a person's approval.",
            needs_person=_BY_PERSON if self._latch.set_by == "person" else None,
            assumptions={"set_by": str(self._latch.set_by)},
        )

    async def check(self) -> None:
        """Let each component refuse the release, and remember the state of the latch for `monitor`."""
        for component in self._components:
            await component.check_release()
        self.step, self._set_as = self._step(), (self._latch.set_by, self._latch.mark)

    def monitor(self) -> None:
        """Raise if the emergency stop was set again since `check`: the approval was not for that one."""
        if (self._latch.set_by, self._latch.mark) != self._set_as:
            raise latched_error()

    async def run(self, handle: Handle) -> None:
        """Release each component's own emergency stop, and then Reins' latch."""
        for component in self._components:
            await component.release(handle)
        handle.supervise()  # A new emergency stop has ended this command.
        self._latch.release(self.monitor)
        self._released = True

    def report(self) -> dict[str, Any]:
        """Whether the latch is set now, and whether this job released it."""
        return {"latched": self._latch.is_set, "released": self._released}
