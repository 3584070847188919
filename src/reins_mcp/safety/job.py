"""Jobs: the units of work that a tool hands to the gate."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar, cast

from reins_mcp.errors import ReinsError
from reins_mcp.safety.actuator import all_at_rest
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.prediction import Prediction
from reins_mcp.safety.step import Step, local_step

T = TypeVar("T")


class Job(ABC):
    """Carries out one step. The gate calls `check` and `run`, sends the stop, measures, and calls `settle`.

    A job never gives the stop: that comes from the step's components.
    """

    step: Step
    approved: Step | None = None
    """The step that was shown for approval when this same call was made before."""
    timeout_sec: float = 15
    """The deadline of `run`, unless the caller gives one."""
    needs_robot = True
    """False for a job that writes nothing over the link, and so can run while that is down."""
    stopped: bool | None = None
    """What `measure_rest` found."""

    async def check(self) -> None:  # noqa: B027
        """Raise if the robot is not ready. Called again after a wait for approval; may replace `step`."""

    async def predict_step(self, prediction: Prediction) -> None:
        """Check one step of several in advance, against the state that the earlier steps will leave.

        An override records in `prediction` what this job will change. By default this is `check`, which in
        any case is called when the job's turn comes.
        """
        await self.check()

    def plan_to_keep(self, plan: T, assumptions: Mapping[str, float | str]) -> T:
        """Return the plan that was shown for approval if its `assumptions` still hold, or else `plan`."""
        return (
            cast(T, self.approved.plan)
            if self.approved and self.approved.assumptions_hold(assumptions)
            else plan
        )

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep the job's subscriptions open, from before `run` until after `settle`."""
        with ExitStack() as stack:
            for component in self.step.moved:
                stack.enter_context(component.following())
            yield

    @abstractmethod
    async def run(self, handle: Handle) -> None:
        """Do the work, and raise to fail. It is cancelled when the command is ended from outside.

        After its first write it must wait only through the handle, or the lease lapses.
        """

    def monitor(self) -> None:
        """Raise if the motion must stop now. The handle calls this before it renews the lease."""
        for component in self.step.moved:
            component.monitor()

    def now(self) -> float:
        """The time in seconds on the clock that paces the job.

        If that clock runs slowly, as in a slow simulation, the job's default deadline is extended.
        """
        return time.monotonic()

    def note_stop(self) -> None:  # noqa: B027
        """Called just before the gate sends the step's stop. Does nothing by default."""

    def is_taken_over(self) -> bool:
        """Whether another client's command has replaced this one, so that further motion is not a fault."""
        return False

    async def measure_rest(self) -> bool | None:
        """After the stop, measure whether the moved components are at rest. None if nothing can tell."""
        moving = (component for component in self.step.moved if component.can_move)
        return all_at_rest(await asyncio.gather(*(component.measure_rest() for component in moving)))

    async def settle(self, error: ReinsError | None) -> None:  # noqa: B027
        """Judge the outcome once rest is measured. `error` ended the command; raising replaces it."""

    def report(self) -> dict[str, Any]:
        """The job's own keys for the command's result. Called both while it runs and at its end."""
        return {}


class LocalChange(Job):
    """A job that changes only Reins' own data, and writes nothing to the robot.

    It passes the gate only as a step of a mission, so that it waits for its turn.
    """

    needs_robot = False

    def __init__(self, summary: str, change: Callable[[], Awaitable[dict[str, Any]]]) -> None:
        self.step = local_step(summary)
        self._change, self._report = change, dict[str, Any]()

    async def apply(self) -> None:
        """Make the change now, without the gate, and keep its result for `report`."""
        self._report = await self._change()

    async def run(self, handle: Handle) -> None:
        """Make the change. The handle is not used."""
        await self.apply()

    def report(self) -> dict[str, Any]:
        """What the change returned. Empty until it has been made."""
        return self._report
