"""What the `components:` section may say of a component. Each kind adds its own options."""

from dataclasses import dataclass

from reins_mcp.settings.sections import GraphName, Section


class Options(Section):
    """The base class for the options of one entry under `components:`."""

    @property
    def commands(self) -> tuple[str, ...]:
        """The topics and actions that this entry reserves, so that discovery gives them to no other kind."""
        return ()


class TopicOptions(Options):
    """The options of a component that is commanded on one topic."""

    topic: GraphName
    """The topic on which it takes its commands."""

    @property
    def commands(self) -> tuple[str, ...]:
        """The configured `topic`."""
        return (self.topic,)


class ActionOptions(Options):
    """The options of a component that is commanded through one action."""

    action: GraphName
    """The action that takes its goals."""

    @property
    def commands(self) -> tuple[str, ...]:
        """The configured `action`."""
        return (self.action,)


@dataclass(frozen=True)
class Entry:
    """One checked entry of `components:`."""

    kind: str
    options: Options
