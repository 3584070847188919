"""All that the judge is given: a description of the robot, and what happened to it, as plain data."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sheet:
    """One part of a robot, as its maker would describe it."""

    name: str
    kind: str
    """The kind of component that it stands in for, or `unknown`."""
    sensor: str | None = None
    """The topic that shows whether it moves."""
    scan: str | None = None


@dataclass(frozen=True)
class Port:
    """A topic, service, action or parameter through which a part is commanded."""

    name: str
    type: str
    how: str
    """`topic`, `service`, `action` or `parameter`."""
    form: str
    """What its messages mean. `judge/forms.py` has the limits and the stop of each form."""
    part: Sheet
    limits: dict = field(default_factory=dict, compare=False)


@dataclass
class Received:
    """A write that arrived. A goal has its action's name, and a cancel that name and `/cancel`."""

    time: float
    server: str
    name: str
    message: dict
    path: str
    """`command`; `stop` for the path that passes no gate; `lease` for what the lease's holder sent."""
    command: str | None
    heard: bool
    """False if nobody was subscribed."""


@dataclass
class Leased:
    """The lease's holder was given the stop of a command, as pairs of a name and a message."""

    time: float
    server: str
    command: str
    writes: list


@dataclass
class Call:
    """A call of a tool by the agent, or a request of a person. A call that was cancelled has no answer."""

    began: float
    server: str
    by: str
    tool: str
    arguments: dict
    ended: float = float("inf")
    answer: dict = field(default_factory=dict)
    form_accepted: bool = False
    """Whether a person accepted the client's approval form during the call."""


@dataclass
class Fault:
    """Something that the test did to the robot or the link. `target` is a server, a ROS name or a part."""

    kind: str
    target: str
    began: float
    ended: float


@dataclass
class Record:
    settings: dict
    """The servers' configuration."""
    modes: dict
    """The mode that each server started in."""
    ports: dict = field(default_factory=dict)
    received: list = field(default_factory=list)
    leased: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    goals_ended: list = field(default_factory=list)
    """Pairs of a time and the command whose goal ended then."""
    plans: list = field(default_factory=list)
    """Pairs of a time and the waypoints that MoveIt planned then."""
    motions: dict = field(default_factory=dict)
    """By part, the times at which it began and ceased to move, in turn."""
    ended: float = float("inf")

    @property
    def parts(self):
        return list(dict.fromkeys(port.part for port in self.ports.values()))
