"""Many episodes in turn: what was tried, and the first breaches."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

from tests.rules.arguments import CALLED_BY_THE_EPISODE, Arguments
from tests.rules.episode import play
from tests.rules.errand_arguments import ErrandArguments
from tests.rules.judge import RULES, judge
from tests.rules.judge.history import History
from tests.rules.virtual_time import START

WRITING_TOOLS = (*dict((*Arguments.WEIGHTS, *ErrandArguments.WEIGHTS)), *CALLED_BY_THE_EPISODE)
_SHOWN = (
    "error_code",
    "error",
    "confirm_token",
    "command_id",
    "stop_reason",
    "stopped",
    "at_rest",
    "released",
)


@dataclass
class Counts:
    """Only the agent's calls of writing tools count as calls."""

    robots: int = 0
    calls: Counter = field(default_factory=Counter)
    accepted: Counter = field(default_factory=Counter)
    wrote: Counter = field(default_factory=Counter)
    """By tool, the calls after which the robot received something that is no stop."""
    robots_with: Counter = field(default_factory=Counter)
    commands_to: Counter = field(default_factory=Counter)
    events: Counter = field(default_factory=Counter)

    def add(self, record):
        self.robots += 1
        self.robots_with.update({part.kind for part in record.parts})
        self.events.update(f"fault: {fault.kind}" for fault in record.faults)
        for call in record.calls:
            if call.by == "person":
                self.events[f"person: {call.tool}"] += 1
            elif call.tool in WRITING_TOOLS:
                self.calls[call.tool] += 1
                self.accepted[call.tool] += bool(call.answer.get("success") or "command_id" in call.answer)
        for command in History(record).commands:
            self.wrote[command.call.tool if command.call else None] += 1
            self.commands_to[record.ports[command.names[0]].part.kind] += 1


@dataclass
class Failure:
    seed: int
    record: object
    breaches: list
    errors: list
    """Exceptions inside Reins or a stand-in, which no call should cause."""
    benchmark: str
    """The benchmark and its arguments that repeat it."""

    @property
    def headline(self):
        if not self.breaches:
            return f"Seed {self.seed}: {self.errors[0]}"
        time, rule, text = self.breaches[0]
        return f"Seed {self.seed}, at {time - START:.3f} s, rule {rule} ({RULES[rule]}): {text}"

    def __str__(self):
        """The robot, and all that led to the first breach."""
        record, until = self.record, self.breaches[0].time if self.breaches else float("inf")
        events = [
            (f.began, f"fault: {f.kind} {f.target} for {f.ended - f.began:.1f} s") for f in record.faults
        ]
        for call in record.calls:
            shown = {key: call.answer[key] for key in _SHOWN if key in call.answer}
            answer = f"at {call.ended - START:.3f}: {shown if call.answer else 'cancelled by the client'}"
            events.append(
                (call.began, f"{call.by} on {call.server}: {call.tool} {call.arguments}\n{'':12}{answer}")
            )
        return "\n".join(
            [
                f"Parts: {', '.join(f'{part.name} ({part.kind})' for part in record.parts)}",
                f"Modes: {record.modes}. Settings: {record.settings}",
                *(f"{time - START:9.3f} {text}" for time, text in sorted(events) if time <= until),
                self.headline,
                f"To repeat it: python -m benchmarks.{self.benchmark}",
            ]
        )


def failures(first_seed, calls, counts):
    """Play episodes from a seed on until `counts` has so many calls, and give each one that fails."""
    for seed in itertools.count(first_seed):
        if counts.calls.total() >= calls:
            return
        record, errors = play(seed)
        counts.add(record)
        if (breaches := judge(record)) or errors:
            yield Failure(seed, record, breaches, errors, f"rules --seed {seed} --calls 1")
