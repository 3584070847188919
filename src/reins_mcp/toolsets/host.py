"""What tools run on."""

from collections.abc import Callable
from pathlib import Path

from reins_mcp.robot.robot import Robot
from reins_mcp.settings.sections import Settings


class Host:
    """Holds the robot that a server's clients share."""

    def __init__(self, settings: Settings, home: Path) -> None:
        self.home = home
        self.configured = settings
        """What the server was started with."""
        self.on_change: list[Callable[[], None]] = []
        """Told when what the robot can do has changed."""
        self.robot = self._adopt(settings)

    async def replace_robot(self, settings: Settings) -> None:
        """Close the robot, with its commands, tokens and plans, and start on another."""
        old, self.robot = self.robot, self._adopt(settings)
        await old.close()
        self.robot.start()
        self._announce()

    def _adopt(self, settings: Settings) -> Robot:
        robot = Robot(settings, self.home)
        robot.discovery.on_change.append(self._announce)
        return robot

    def _announce(self) -> None:
        for listener in self.on_change:
            listener()
