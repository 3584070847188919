"""The holder of a robot, which replaces it when the target or the mode changes."""

from collections.abc import Callable
from pathlib import Path

from reins_mcp.errors import CommandCancelledError
from reins_mcp.robot.robot import Robot
from reins_mcp.settings.sections import Settings


class Host:
    """Holds one robot that a server's clients share, through changes of its target or mode."""

    def __init__(self, settings: Settings, home: Path, audit_path: Path | None = None) -> None:
        self.home, self._audit_path = home, audit_path
        self.configured = settings
        """What the server was started with."""
        self.on_change: list[Callable[[], None]] = []
        """Told when what the robot can do has changed."""
        self.before_write: list[Callable[[], None]] = []
        """Each raises if no write may start."""
        self.robot = self._adopt(settings)

    async def replace_robot(self, settings: Settings) -> None:
        """Close the current robot, and start a new one with these settings.

        The old robot's commands, tokens and plans end with it.
        """
        old, self.robot = self.robot, self._adopt(settings)
        # A call that came before the change was meant for the old robot, and a stop may have overtaken it.
        self.robot.gate.halt(CommandCancelledError("The target was changed."))
        self.robot.gate.audit.recent.extend(old.gate.audit.recent)
        await old.close()
        if settings.target.url == old.settings.target.url:
            self.robot.discovery.continue_from(old.discovery)
        self.robot.start()
        self._announce()

    def _adopt(self, settings: Settings) -> Robot:
        robot = Robot(settings, self.home, self._audit_path)
        robot.gate.before_write = self.before_write
        robot.discovery.on_change.append(self._announce)
        return robot

    def _announce(self) -> None:
        for listener in self.on_change:
            listener()
