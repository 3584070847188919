"""A prepared step: what a tool asks to do, fixed before anything is sent."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from reins_mcp.links.writes import Write
from reins_mcp.messages.geometry import Point
from reins_mcp.safety.actuator import Actuator

_ASSUMPTION_TOLERANCE = 0.05


@dataclass(frozen=True)
class Course:
    """Where the robot will go, in metres in the frame that it starts in. The console draws it."""

    path: Sequence[Point]
    turn_rad: float
    radius_m: float
    obstacles: Sequence[Point] | None
    """What the lidar sees; None with no lidar."""


@dataclass(frozen=True)
class Trace:
    """What a field will be set to, as a function of time in seconds. The console draws it."""

    label: str
    duration_sec: float
    at: Callable[[float], float]
    before: float | None = None
    """The value that it has now, if that is known."""
    unit: str = ""


@dataclass(frozen=True, kw_only=True)
class Step:
    """An immutable description of what one job will do. The policy judges it, and a person approves it."""

    summary: str
    """What will happen, in plain words, for the person who approves it."""
    components: tuple[Actuator, ...] = ()
    """The owners of its writes, the main one first. If it `moves`, they are stopped and measured after it."""
    category: str | None = None
    """The grant class of a step that does something other than move its component, such as a launch."""
    names: tuple[str, ...] = ()
    """Every resolved name that it may write. Its handle refuses any other."""
    writes: tuple[Write, ...] = ()
    """The conformed writes, or the extremes of those to come, to be checked before approval is asked."""
    plan: object = None
    """What was computed for it and might come out differently next time, such as a trajectory."""
    resources: frozenset[str] = frozenset()
    """The resources that it reserves while it runs, in addition to its components'."""
    moves: bool = True
    """Whether it moves, or may move, the robot."""
    limited: bool = True
    """Whether Reins knows its effect, and so can limit and stop it."""
    never_granted: bool = False
    """Whether no grant may cover it."""
    needs_token: str | None = None
    """Why it needs a token even in `sim` mode."""
    needs_person: str | None = None
    """Why it needs a person in every mode."""
    in_readonly: bool = False
    """Whether `readonly` mode lets it be asked for, as it does a change of the mode itself."""
    configured: bool = False
    """Whether it only puts in place what the configuration demands, which is a person's word already."""
    while_latched: bool = False
    """Whether it is allowed under the emergency stop."""
    distance_m: float = 0.0
    """How far it drives the robot by velocity commands."""
    duration_sec: float = 0.0
    """About how long it takes, where that is known."""
    unknown_until_run: str | None = None
    """In words, what is not known until its turn comes. It may then write other values, to the same names."""
    is_overview: bool = False
    """Whether it does nothing itself, and only tells of the steps that follow it."""
    assumptions: Mapping[str, float | str] = field(default_factory=dict)
    """What the summary relied on. An approval is void if a text differs or a number moves by 0.05."""
    read_assumptions: Callable[[], Mapping[str, float] | None] = field(default=lambda: None, compare=False)
    """The latest readings of some `assumptions`, if there are any. Used only to show a ticket as outdated."""
    picture: bytes | None = None
    """A PNG of what will happen, for the person who approves it."""
    course: Course | None = None
    """A path on the ground, in place of a picture: it costs nothing until someone looks."""
    trace: Trace | None = None
    """A waveform, in place of a picture. It too is drawn only when someone looks."""

    @property
    def grant_class(self) -> str:
        """The class of command for grants: its `category`, or else that of its main component."""
        return self.category or self.components[0].grant_class

    @property
    def moved(self) -> tuple[Actuator, ...]:
        """The components to stop and measure when it ends."""
        return self.components if self.moves else ()

    @property
    def held(self) -> frozenset[str]:
        """The resources that no other command may use while this step runs."""
        return self.resources.union(*(component.resources for component in self.components))

    def allows(self, now: "Step") -> bool:
        """Whether this step's approval covers `now`, the same step as prepared again when its turn comes."""
        if not self.unknown_until_run:
            return digest([now]) == digest([self])
        return (
            now.grant_class == self.grant_class
            and set(now.names) <= set(self.names)
            and now.held <= self.held
        )

    def assumptions_hold(self, now: Mapping[str, float | str]) -> bool:
        """Whether `now` matches `assumptions`: the same keys, equal texts, and numbers within 0.05."""
        return self.assumptions.keys() == now.keys() and all(
            _alike(self.assumptions[key], now[key]) for key in now
        )


def local_step(summary: str) -> Step:
    """A step that writes nothing to the robot, and so needs no approval in any mode."""
    return Step(
        summary=summary,
        category="readings",
        moves=False,
        configured=True,
        in_readonly=True,
        while_latched=True,
    )


def _alike(before: float | str, now: float | str) -> bool:
    if isinstance(before, str) or isinstance(now, str):
        return before == now
    return abs(before - now) <= _ASSUMPTION_TOLERANCE


def digest(steps: Sequence[Step]) -> str:
    """A hash of all that some steps would send, and to whom. A token is bound to it."""
    content = [
        (
            step.grant_class,
            [component.name for component in step.components],
            step.names,
            [(write.name, write.type, write.message) for write in step.writes],
            repr(step.plan),
        )
        for step in steps
    ]
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=repr).encode()).hexdigest()
