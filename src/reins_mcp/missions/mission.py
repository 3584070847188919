"""A mission: the jobs of several tool calls, with one overview for the person and one result."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from reins_mcp.components.base.predicted_motion import PredictedMotion
from reins_mcp.errors import ReinsError
from reins_mcp.missions import approval_summary
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.actuator import all_at_rest
from reins_mcp.safety.commands import Command, State, ending_state, refusal_state
from reins_mcp.safety.job import Job
from reins_mcp.safety.program import Program
from reins_mcp.safety.step import Step, local_step

_ENDING_CODES = ("SAFETY_STOP", "CANCELLED", "ROBOT_UNREACHABLE", "INTERNAL_ERROR")
"""No step follows one of these, whatever the caller asked for."""
_PICTURE_BYTES = 600_000
"""The limit for all steps' pictures together. In base64 and with its text, a result must stay under 1 MB."""


@dataclass
class Entry:
    """One tool call in one round of a mission, with its job and later its result."""

    robot: Robot
    tool: str
    job: Job
    timeout_sec: float | None
    present: Callable[[dict[str, Any]], dict[str, Any]]
    """Gives a result the keys that the tool's caller expects."""
    picture: tuple[bytes, str] | None = None
    """The picture that the step has taken, with its MIME type."""
    ending: dict[str, Any] | None = None

    @property
    def identity(self) -> dict[str, str]:
        """The keys that identify it in a result: `tool`, and `robot` if the robot has a name."""
        name = self.robot.settings.target.name
        return {"tool": self.tool, **({"robot": name} if name else {})}


@contextmanager
def naming_step(index: int, tool: str) -> Iterator[None]:
    """Prefix a ReinsError from the block with the step's index and tool, and give it `step_index`."""
    try:
        yield
    except ReinsError as error:
        raise _of_step(error, index, tool) from error


def _of_step(error: ReinsError, index: int, tool: str, more: str = "") -> ReinsError:
    text = f"steps[{index}] ({tool:.60}){more}: {error}"
    return type(error)(text, error.remediation, **{**error.data, "step_index": index})


class Mission(Program):
    """Several tool calls that run in order as one command. `entries` lists the calls of all rounds.

    A grant (an approval for one class of command, for a while) never covers a mission.
    """

    def __init__(self, entries: Sequence[Entry], rounds: int, *, goes_on: bool, draws: bool) -> None:
        super().__init__([entry.job for entry in entries])
        self._entries, self._rounds = entries, rounds
        self._goes_on, self._draws = goes_on, draws
        self._count = len(entries) // rounds
        self._failures: list[tuple[int, ReinsError]] = []
        names = ", ".join(entry.tool for entry in entries[: self._count])
        self.overview = dataclasses.replace(
            local_step(f"Run a mission: {names}."), category="missions", is_overview=True
        )

    @property
    def steps(self) -> list[Step]:
        """The overview, followed by the step of each job."""
        return [self.overview, *super().steps]

    @property
    def is_predicted(self) -> bool:
        """Always true: even a mission of one step is checked in advance, and again at its turn."""
        return True

    async def check(self, approved: Sequence[Step]) -> None:
        """Check every job in advance, then build the overview's summary and the picture of the route."""
        await super().check(approved)
        steps, motions = super().steps, self._motions()
        names = [entry.robot.settings.target.name for entry in self._entries]
        assumptions = {
            f"{index} {key}": value
            for index, step in enumerate(steps)
            for key, value in step.assumptions.items()
        }
        picture = approved[0].picture if approved else None
        driving = [
            (robot, predicted)
            for robot in self._robots()
            for predicted in self.predictions[robot].all(PredictedMotion)
        ]
        if driving and self._draws and not approved:
            picture = await approval_summary.draw_routes(driving)
        self.overview = dataclasses.replace(
            self.overview,
            summary=approval_summary.summarize(steps, names, motions, self._rounds, goes_on=self._goes_on),
            plan=names,
            assumptions=assumptions,
            picture=picture or next((step.picture for step in steps if step.picture), None),
            course=approval_summary.course_of(motions[0], steps)
            if len(motions) == 1 and not picture
            else None,
        )

    def robot_of(self, index: int) -> Robot:
        """The robot that runs the job at `index`."""
        return self._entries[index].robot

    def _robots(self) -> list[Robot]:
        return list(dict.fromkeys(entry.robot for entry in self._entries))

    def _motions(self) -> list[PredictedMotion]:
        return [
            predicted
            for prediction in self.predictions.values()
            for predicted in prediction.all(PredictedMotion)
        ]

    def preview(self) -> dict[str, Any]:
        """The result of a dry run: the summary, the distance, the duration and the steps. Call
        after `check`.
        """
        steps = super().steps
        return {
            "summary": self.overview.summary,
            "distance_m": round(sum(predicted.length_m for predicted in self._motions()), 2),
            "duration_sec": approval_summary.total_sec(steps),
            "steps": [
                {**entry.identity, "state": State.RECEIVED, "envelope": entry.job.step.unknown_until_run}
                for entry in self._entries[: self._count]
            ],
        }

    def naming(self, index: int) -> AbstractContextManager[None]:
        """Prefix errors with the job's tool, and its index within one round."""
        return naming_step(index % self._count, self._entries[index].tool)

    def timeout_of(self, index: int) -> float | None:
        """The `timeout_sec` that the caller gave this step, if any."""
        return self._entries[index].timeout_sec

    def goes_on_after(self, error: ReinsError) -> bool:
        """True if the caller asked to continue, unless this is a stop, a lost link or an internal error."""
        return self._goes_on and error.code not in _ENDING_CODES

    def note(self, command: Command, index: int, error: ReinsError | None) -> None:
        """Store a step's state and result, and attach its picture if the result has room for it."""
        entry = self._entries[index]
        has_run = entry.job in self.started
        result = {
            "success": True,
            **(entry.job.report() if has_run else {}),
            **(error.result() if error else {}),
        }
        state = refusal_state(error) if error and not has_run else ending_state(error)
        entry.ending = {"state": state, "result": entry.present(result)}
        if error:
            self._failures.append((index, error))
        if picture := entry.picture:
            entry.picture = None
            if sum(len(data) for data, _ in [*command.step_pictures, picture]) > _PICTURE_BYTES:
                entry.ending["picture_left_out"] = "The pictures are too large together. Lower max_width_px."
            else:
                entry.ending["picture_index"] = len(command.step_pictures)
                command.step_pictures.append(picture)

    def outcome(self, last: ReinsError | None) -> ReinsError | None:
        """The last failure, labelled with its step and round. None if every step succeeded."""
        if not self._failures:
            return None
        index, error = self._failures[-1]
        more = f", round {index // self._count + 1}" * (self._rounds > 1)
        more += f", the last of {len(self._failures)} that failed" * (len(self._failures) > 1)
        return _of_step(error, index % self._count, self._entries[index].tool, more)

    def report(self) -> dict[str, Any]:
        """Each step's state and result, how many succeeded, and whether all that moved is at rest."""
        steps = []
        for index, entry in enumerate(self._entries):
            state = State.EXECUTING if entry.job in self.started else State.NOT_RUN
            listed = {"round": index // self._count + 1} if self._rounds > 1 else {}
            steps.append({**entry.identity, **listed, **(entry.ending or {"state": state, "result": None})})
        # A step that may move something unknown has no measurement, and so makes it None.
        verdicts = [job.stopped for job in self.started if job.step.moves]
        return {
            "steps": steps,
            "steps_succeeded": sum(step["state"] == State.SUCCEEDED for step in steps),
            **({"stopped": all_at_rest(verdicts)} if verdicts else {}),
        }
