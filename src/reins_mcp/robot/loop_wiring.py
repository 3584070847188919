"""Where a control loop takes its setpoint, what it reports, and where its gains are."""

from collections.abc import Sequence
from dataclasses import dataclass

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.links.writes import Message
from reins_mcp.messages.names import resolve_name
from reins_mcp.signals.trial import Signals


@dataclass(frozen=True)
class LoopWiring:
    """The topics, fields and parameters of one control loop, as `tune_pid` needs them."""

    command_topic: str
    command_field: str
    extra_fields: Message | None
    signals: Signals
    gains: Sequence[tuple[str, str]]
    """The node and the prefix of each PID, innermost first."""
    effort_limit: float | None = None
    cycle_sec: float | None = None
    is_motor: bool = False

    def fields(self) -> dict[str, list[str]]:
        """The paths to capture on each topic, the feedback's first."""
        signals, paths = self.signals, dict[str, list[str]]()
        for name in dict.fromkeys(
            filter(None, (signals.feedback, signals.setpoint, signals.output, signals.velocity))
        ):
            topic, path = split_field(name)
            paths.setdefault(topic, []).append(path)
        return paths


def split_field(name: str) -> tuple[str, str]:
    """Split `/topic.field` into the topic and the field path. Raises InvalidArgumentError otherwise."""
    topic, _, path = name.partition(".")
    if not name.startswith("/") or not path:
        raise InvalidArgumentError(
            f"{name!r} does not name a topic and a field.", "Write it as /topic.field."
        )
    return resolve_name(topic), path
