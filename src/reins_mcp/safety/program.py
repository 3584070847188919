"""The jobs of one command: checked as a whole, approved once, and run in turn."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.safety.commands import Command
from reins_mcp.safety.job import Job
from reins_mcp.safety.outlook import Outlook
from reins_mcp.safety.step import Step


class Program:
    """The first failure ends it, and is its outcome. A subclass may have it go on, and report otherwise."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.jobs = jobs
        self.started: list[Job] = []
        self.outlooks: dict[object, Outlook] = {}
        """By `robot_of`."""

    @property
    def steps(self) -> list[Step]:
        """What a token is bound to. An overview may come before the steps of the jobs."""
        return [job.step for job in self.jobs]

    @property
    def is_foreseen(self) -> bool:
        """Whether each job is checked beforehand by `foresee`, and by `check` only when its turn comes."""
        return len(self.jobs) > 1

    async def check(self, approved: Sequence[Step]) -> None:
        """`approved` is what `steps` was when this same call was made before, if it was."""
        for job, step in zip(reversed(self.jobs), reversed(approved), strict=False):
            job.approved = step
        self.outlooks = {}
        for index, job in enumerate(self.jobs):
            outlook = self.outlooks.setdefault(self.robot_of(index), Outlook())
            with self.naming(index):
                await (job.foresee(outlook) if self.is_foreseen else job.check())

    def robot_of(self, index: int) -> object:
        """What is the same for the jobs of one robot."""
        return None

    def naming(self, index: int) -> AbstractContextManager[None]:
        """Inside the block, a refusal is of the job at this index."""
        return nullcontext()

    def timeout_of(self, index: int) -> float | None:
        """The caller's deadline for one of several jobs, in seconds."""
        return None

    def goes_on_after(self, error: ReinsError) -> bool:
        """Whether the next job may follow this failure, once what the failed one moved is at rest."""
        return False

    def note(self, command: Command, index: int, error: ReinsError | None) -> None:
        """A job has ended, or was refused when its turn came."""

    def outcome(self, last: ReinsError | None) -> ReinsError | None:
        """The command's failure, given that of the last job whose turn came."""
        return last

    def report(self) -> dict[str, Any]:
        return (
            {"steps": [job.report() for job in self.started]} if self.is_foreseen else self.jobs[0].report()
        )
