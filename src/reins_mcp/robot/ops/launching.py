"""The jobs that start and end a launch. A launch outlives its command, and Reins."""

import shlex
from collections.abc import Sequence
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.links.launches import Launch, Launcher, launch_commands
from reins_mcp.links.writes import Write
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step

MAY_HAVE_STARTED = "It may have started all the same: call list_launches."


def launcher_of(robot: Robot) -> Launcher:
    """A launcher for the robot's host, which starts, lists and ends launches there."""
    return Launcher(robot.settings.target, robot.home)


def gate_name(package: str, launch_file: str) -> str:
    """The name by which `safety.allow` and `safety.deny` know a launch."""
    return f"/launch/{package}/{launch_file}".replace("//", "/")


def known_version(robot: Robot) -> int | None:
    """The robot's version of ROS, 1 or 2, from the last survey. None before the first."""
    return robot.discovery.last.survey.reader.ros_version if robot.discovery.last else None


class StartLaunch(Job):
    """Starts a launch file on the robot's host. Reins cannot limit what it starts."""

    needs_robot = False
    timeout_sec = 44

    def __init__(self, robot: Robot, package: str, launch_file: str, arguments: Sequence[str]) -> None:
        self._robot, self._launcher = robot, launcher_of(robot)
        self._what = (package, launch_file)
        self._commands = launch_commands(package, launch_file, arguments)
        self._report: dict[str, Any] = {}
        name = gate_name(package, launch_file)
        self.step = Step(
            summary=f"On {self._launcher.host}, launch {shlex.join([package, launch_file, *arguments])}. "
            "Reins does not know what it starts, so it cannot limit it. It runs until kill_launch, even "
            "after a stop.",
            category="launches",
            names=(name,),
            writes=(Write(name, "launch", {"args": list(arguments)}),),
            resources=frozenset({name}),
            limited=False,
        )

    async def run(self, handle: Handle) -> None:
        """Start the launch, and note its handle for `kill_launch` if it is still running."""
        self._report = await self._launcher.start(self._commands, known_version(self._robot))
        launch = Launch(self._launcher.host, *self._what, self._report["pid"])
        self._report["handle"] = launch.handle if self._report["running"] else None

    async def settle(self, error: ReinsError | None) -> None:
        """If the command was interrupted, warn that the launch may have started anyway."""
        if error and error.code in ("CANCELLED", "TIMEOUT", "SAFETY_STOP", "ROBOT_UNREACHABLE"):
            self._report = {"warnings": [MAY_HAVE_STARTED]}

    def report(self) -> dict[str, Any]:
        """What the launcher reported, with the launch's `handle`, or the warning from `settle`."""
        return self._report


class EndLaunch(Job):
    """Ends a launch and all its nodes. This is allowed during an emergency stop."""

    needs_robot = False

    def __init__(self, robot: Robot, handle: str, grace_sec: float) -> None:
        self._launcher, self._launch, self._grace_sec = launcher_of(robot), Launch.parse(handle), grace_sec
        self._report: dict[str, Any] = {"killed": False}
        self.timeout_sec = grace_sec + 30
        self.step = Step(
            summary=f"End the launch {self._launch.handle} and every node of it. Whatever they hold up "
            "or keep still may drop or keep moving.",
            category="ends of launches",
            names=(gate_name(self._launch.package, self._launch.launch_file),),
            resources=frozenset({self._launch.handle}),
            moves=False,
            never_granted=True,
            while_latched=True,
        )

    async def check(self) -> None:
        """Raise unless the handle names a launch that is running on the host."""
        await self._launcher.require(self._launch)

    async def run(self, handle: Handle) -> None:
        """End the launch, giving its nodes `grace_sec` to exit by themselves."""
        self._report = {"killed": True, **await self._launcher.end(self._launch, self._grace_sec)}

    def report(self) -> dict[str, Any]:
        """The launch's handle, whether it was ended, and what the launcher reported."""
        return {"handle": self._launch.handle, **self._report}
