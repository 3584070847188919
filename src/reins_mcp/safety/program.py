"""The jobs of one command: checked as a whole, approved once, and run in turn."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.safety.commands import Command
from reins_mcp.safety.job import Job
from reins_mcp.safety.prediction import Prediction
from reins_mcp.safety.step import Step


class Program:
    """The jobs of one command, in order. The first failure ends it, and is its outcome.

    A subclass may continue after a failure, and report differently.
    """

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.jobs = jobs
        self.started: list[Job] = []
        self.predictions: dict[object, Prediction] = {}
        """The predicted state of each robot, under the key that `robot_of` gives."""

    @property
    def steps(self) -> list[Step]:
        """The jobs' steps, to which a token is bound. A subclass may put an overview before them."""
        return [job.step for job in self.jobs]

    @property
    def is_predicted(self) -> bool:
        """Whether each job is checked beforehand by `predict_step`, and by `check` only at its turn."""
        return len(self.jobs) > 1

    async def check(self, approved: Sequence[Step]) -> None:
        """Check every job before approval, and raise the first refusal.

        `approved` holds the steps that were shown when this same call was made before. It is empty otherwise.
        """
        for job, step in zip(reversed(self.jobs), reversed(approved), strict=False):
            job.approved = step
        self.predictions = {}
        for index, job in enumerate(self.jobs):
            prediction = self.predictions.setdefault(self.robot_of(index), Prediction())
            with self.naming(index):
                await (job.predict_step(prediction) if self.is_predicted else job.check())

    def robot_of(self, index: int) -> object:
        """A key for the robot of the job at `index`. Jobs with the same key share a `Prediction`."""
        return None

    def naming(self, index: int) -> AbstractContextManager[None]:
        """A context manager in which a subclass can label errors with the job at `index`."""
        return nullcontext()

    def timeout_of(self, index: int) -> float | None:
        """The caller's deadline for one of several jobs, in seconds."""
        return None

    def goes_on_after(self, error: ReinsError) -> bool:
        """Whether the next job may follow this failure, once what the failed one moved is at rest."""
        return False

    def note(self, command: Command, index: int, error: ReinsError | None) -> None:
        """Called when the job at `index` has ended, or was refused when its turn came."""

    def outcome(self, last: ReinsError | None) -> ReinsError | None:
        """The error of the whole command, given `last`, the error of the last job whose turn came."""
        return last

    def report(self) -> dict[str, Any]:
        """The only job's report, or for several jobs, the reports of those that started, under `steps`."""
        return (
            {"steps": [job.report() for job in self.started]} if self.is_predicted else self.jobs[0].report()
        )
