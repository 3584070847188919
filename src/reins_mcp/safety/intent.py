"""What a tool asks to do, stated before anything is sent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from reins_mcp.links.writes import Write
from reins_mcp.safety.geofence import Point


@dataclass(frozen=True)
class Course:
    """Where a base will go, in metres in the frame that it starts in. The console draws it."""

    path: Sequence[Point]
    turn_rad: float
    radius_m: float
    obstacles: Sequence[Point] | None
    """What the lidar sees; None with no lidar."""


@dataclass(frozen=True)
class Trace:
    """What a field will be set to, as a function of time. The console draws it."""

    label: str
    duration_sec: float
    at: Callable[[float], float]


@dataclass(frozen=True, kw_only=True)
class Intent:
    summary: str
    """What will happen, in plain words, for the person who approves it."""
    kind: str
    """The class of command that a grant covers, as words that follow "approve all": `base moves`."""
    names: tuple[str, ...] = ()
    """Every resolved name that the command may write. Its handle refuses any other."""
    writes: tuple[Write, ...] = ()
    """The conformed writes, or the extremes of those to come, to be checked before approval is asked."""
    actuators: frozenset[str] = frozenset()
    """What the command owns while it runs."""
    moves: bool = True
    """Whether it moves, or may move, the robot."""
    limited: bool = True
    """Whether Reins knows its effect, and so can limit and stop it."""
    singly: bool = False
    """Whether no grant may cover it."""
    needs_token: str | None = None
    """Why it needs a token even in `sim` mode."""
    needs_person: str | None = None
    """Why it needs a person in every mode."""
    configured: bool = False
    """Whether it only puts in place what the configuration demands, which is a person's word already."""
    while_latched: bool = False
    """Whether it is allowed under the emergency stop."""
    distance_m: float = 0.0
    """How far it drives the base by velocity commands."""
    basis: Mapping[str, float | str] = field(default_factory=dict)
    """What the summary relied on. An approval is void if a text differs or a number moves by 0.05."""
    picture: bytes | None = None
    """A PNG of what will happen, for the person who approves it."""
    course: Course | None = None
    """For a base, in place of a picture: it costs nothing until someone looks."""
    trace: Trace | None = None
    """The same for a waveform."""
