"""Where an rm-controls gimbal keeps its topics and gains. The server imports this, so it needs no numpy.

Three layouts are in use. `single` has one loop, whose position is on `AX/state`. `cascade` adds a position
loop on `AX/pos_state` around it, so that `AX/state` is a velocity. In both, AX is `NS/yaw`; `nested` is a
cascade with AX at `NS/controllers/yaw`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from reins_mcp.errors import InvalidArgumentError, NotFoundError

THRESHOLD_RAD = 0.006


@dataclass(frozen=True)
class Axis:
    """The ROS names of one gimbal axis. `cascade` means that a position loop commands a velocity loop."""

    namespace: str
    cascade: bool

    @property
    def nested(self) -> bool:
        """Whether the axis is at `NS/controllers/yaw`, and not directly at `NS/yaw`."""
        parts = self.namespace.split("/")
        return len(parts) > 3 and parts[-2] == "controllers"

    @property
    def layout(self) -> str:
        """The layout's name: `single`, `cascade` or `nested`."""
        return "nested" if self.nested else "cascade" if self.cascade else "single"

    @property
    def controller(self) -> str:
        """The namespace of the gimbal controller that the axis belongs to."""
        return self.namespace.rsplit("/", 2 if self.nested else 1)[0]

    @property
    def position_topic(self) -> str:
        """The state topic of the position loop."""
        return f"{self.namespace}/{'pos_state' if self.cascade else 'state'}"

    @property
    def effort_topic(self) -> str:
        """The state of the loop that drives the motor."""
        return f"{self.namespace}/state"

    @property
    def position_gains(self) -> str:
        """The namespace of the position loop's gains."""
        return f"{self.namespace}/{'pid_pos' if self.cascade else 'pid'}"

    @property
    def effort_gains(self) -> str:
        """The namespace of the gains of the loop that drives the motor. With one loop, it is
        `position_gains`.
        """
        return f"{self.namespace}/pid"


def joint_name(names: Collection[str], direction: str) -> str | None:
    """Among a robot's moving joints, the one that turns the gimbal in `yaw` or `pitch`."""
    named = [name for name in names if direction in name.lower()]
    named = [name for name in named if "gimbal" in name.lower()] or named
    return next(
        (name for name in (f"{direction}_joint", *(named if len(named) == 1 else ())) if name in names), None
    )


def axes(topics: Iterable[str]) -> list[Axis]:
    """Return an axis for each namespace with a `state` or `pos_state` topic, except `pid` and `pid_pos`."""
    split = {tuple(topic.rsplit("/", 1)) for topic in topics}
    spaces = {space for space, leaf in split if leaf in ("state", "pos_state")}
    found = [Axis(space, (space, "pos_state") in split) for space in sorted(spaces)]
    return [
        Axis(axis.namespace, axis.cascade or axis.nested)
        for axis in found
        if not axis.namespace.endswith(("/pid", "/pid_pos"))
    ]


def find_axis(topics: Iterable[str], name: str) -> Axis:
    """The axis called `name`, which is a key such as `yaw` or its whole namespace."""
    known = axes(topics)
    key = name.strip().strip("/").lower()
    found = [axis for axis in known if axis.namespace.lower().endswith(f"/{key}")]
    found = found or [axis for axis in known if key in axis.namespace.rpartition("/")[2].lower()]
    if len(found) > 1:
        choices = " or ".join(axis.namespace for axis in found)
        raise InvalidArgumentError(
            f"The axis {name} could be {choices}.", "Give the whole namespace as axis."
        )
    if not found:
        others = f" There are: {', '.join(axis.namespace for axis in known)}." if known else ""
        raise NotFoundError(
            f"There is no .../{key}/pos_state or .../{key}/state with messages.{others}",
            f"Give axis as {' or '.join(dict.fromkeys(axis.namespace.rpartition('/')[2] for axis in known))}."
            if known
            else "Check that the gimbal's controller runs, and capture or record those topics.",
        )
    return found[0]
