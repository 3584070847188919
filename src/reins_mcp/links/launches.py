"""Launches on a robot's host. Reins keeps no record: a handle is checked against the host's processes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from reins_mcp.errors import (
    CapabilityUnavailableError,
    InvalidArgumentError,
    NotFoundError,
    RobotError,
    SafetyRejectedError,
)
from reins_mcp.links.shell import RUN_PYTHON, Shell
from reins_mcp.settings.sections import Target

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PACKAGE = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_FILE = re.compile(r"\w[\w.+-]*", re.ASCII)
_ARGUMENT = re.compile(r"[A-Za-z][\w./-]*:=[^\0]*", re.ASCII)
_COLOUR = re.compile(r"\x1b(\[[\d;]*m|\][^\x07]*\x07)")
_TROUBLE = re.compile(r"(?m)^.*(\bERROR\b|has died|Exception|Traceback).*$")

Commands = dict[int, list[str]]
"""A command line for each version of ROS."""


def launch_arguments(args: Sequence[str] | Mapping[str, Any]) -> list[str]:
    """Return the arguments as `name:=value` words.

    Any other form raises InvalidArgumentError, so that no argument is taken for an option.
    """
    if isinstance(args, Mapping):
        args = [f"{name}:={v if isinstance(v, str) else json.dumps(v)}" for name, v in args.items()]
    for word in args:
        if not _ARGUMENT.fullmatch(word):
            raise InvalidArgumentError(
                f"{word!r:.80} is not a launch argument.", "Write each as name:=value."
            )
    return list(args)


def launch_commands(package: str, launch_file: str, arguments: Sequence[str]) -> Commands:
    """Return the `roslaunch` and `ros2 launch` command lines. Raises if a name is not a plain one."""
    if not _PACKAGE.fullmatch(package):
        raise InvalidArgumentError(f"{package!r:.80} is not the name of a package.")
    if not _FILE.fullmatch(launch_file):
        raise InvalidArgumentError(
            f"{launch_file!r:.80} is not the name of a launch file.", "Give no folder."
        )
    words = [package, launch_file, *arguments]
    return {1: ["roslaunch", *words], 2: ["ros2", "launch", *words]}


@dataclass(frozen=True)
class Launch:
    """A running launch, identified by its host, package, file and process id."""

    host: str
    package: str
    launch_file: str
    pid: int

    @classmethod
    def parse(cls, handle: str) -> Self:
        """Read a `handle`. Raises InvalidArgumentError if it has another form."""
        found = re.fullmatch(r"(.+):([^:]*):([^:]+):(\d{1,9})", handle.strip(), re.ASCII)
        if not found:
            raise InvalidArgumentError(
                f"{handle!r:.120} is not host:package:launch_file:PID.", "list_launches gives the handles."
            )
        return cls(found[1], found[2], found[3], int(found[4]))

    @property
    def handle(self) -> str:
        """The text by which tools name this launch: `host:package:launch_file:PID`."""
        return f"{self.host}:{self.package}:{self.launch_file}:{self.pid}"


def host_of(target: Target) -> Shell | None:
    """Return a shell on the machine that runs the target's ROS, or None if Reins has no access to one."""
    if target.scheme in ("ws", "wss"):
        known = target.ssh_host or urlsplit(target.url).hostname in LOOPBACK
        return Shell.of(target) if known else None
    return Shell.of(target) if target.scheme in ("ros1", "ros2", "ssh") else None


class Launcher:
    """Starts, lists and ends launches on the target's host. Raises if Reins has no shell there."""

    def __init__(self, target: Target, home: Path) -> None:
        # The simulator has no host: a launch from there would start real drivers under the rules of `sim`.
        shell = host_of(target)
        if shell is None:
            raise CapabilityUnavailableError(
                f"{target.label} gives Reins no machine to run launches on.",
                "Use the target ros1, ros2 or ssh://USER@HOST; with ws://, set target.ssh_host.",
            )
        self.host = shell.label
        self._shell = shell
        self._python = target.python
        self._logs = "~/.reins/launches" if shell.host else str(home / "launches")

    async def running(self) -> list[dict[str, Any]]:
        """Return every launch on the host, whoever started it, each with its `handle`."""
        found = await self._ask("list", 20)
        return [
            {"handle": Launch(self.host, each["package"], each["launch_file"], each["pid"]).handle, **each}
            for each in found
        ]

    async def start(self, commands: Commands, ros_version: int | None) -> dict[str, Any]:
        """Start a launch, and return its command, process id and log file.

        Returns once a node is up, the launch has finished without a fault, or the wait has run out
        (`starting`). A launch that fails at once raises RobotError with the end of its log.
        """
        version = ros_version or self._shell.ros_version
        answer = await self._ask("start", 40, commands=commands, ros_version=version, folder=self._logs)
        if "missing" in answer:
            raise CapabilityUnavailableError(
                f"{' or '.join(answer['missing'])} is not installed on {self.host}.",
                "Set target.setup to the setup file of its ROS workspace.",
            )
        output = _COLOUR.sub("", answer["output"])
        troubles = [found[0].strip()[:300] for found in _TROUBLE.finditer(output)]
        report = {key: answer[key] for key in ("command", "pid", "log")} | {
            "running": answer["status"] is None
        }
        # roslaunch exits with 0 even when its nodes died or could not be found.
        if answer["status"] or (answer["status"] == 0 and troubles):
            raise RobotError(
                f"{' '.join(answer['command'])[:200]} ended at once, with status {answer['status']}.",
                "log_tail has the end of its output.",
                **report,
                log_tail=output.strip()[-3000:],
            )
        if report["running"] and not answer["is_steady"]:
            report["starting"] = True
            troubles.insert(0, "It is still starting: none of its nodes is up yet. Check with list_launches.")
        return report | ({"warnings": troubles[:10]} if troubles else {})

    async def require(self, launch: Launch) -> None:
        """Raise unless the handle names a launch that is running on this host."""
        if launch.host != self.host:
            raise InvalidArgumentError(
                f"That launch is on {launch.host}, but this target's host is {self.host}."
            )
        handles = [each["handle"] for each in await self.running()]
        if launch.handle not in handles:
            raise NotFoundError(
                f"Process {launch.pid} on {self.host} is not a launch of {launch.package} "
                f"{launch.launch_file}, so nothing was signalled.",
                "It may have ended. list_launches gives the handles.",
                suggestions=handles[:10],
            )

    async def end(self, launch: Launch, grace_sec: float) -> dict[str, Any]:
        """End a launch and its nodes, with SIGINT for `grace_sec`, then SIGTERM and SIGKILL.

        Raises if the process is no longer that launch, or if any process survives.
        """
        which = {"pid": launch.pid, "package": launch.package, "launch_file": launch.launch_file}
        answer: dict[str, Any] = await self._ask("end", grace_sec + 25, **which, grace_sec=grace_sec)
        if "refused" in answer:
            raise SafetyRejectedError(
                f"Process {launch.pid} is no longer that launch, so nothing was signalled.",
                "list_launches gives the handles.",
                rule="launch",
            )
        if answer["survivors"]:
            raise RobotError(
                f"Processes {answer['survivors']} of the launch outlived SIGKILL.",
                "They may belong to another user, or be stuck in a driver.",
                **answer,
            )
        return answer

    async def _ask(self, op: str, timeout_sec: float, **arguments: Any) -> Any:
        source = resources.files("reins_mcp.relay").joinpath("launcher.py").read_text("utf-8")
        request = json.dumps({"op": op, **arguments})
        done = await self._shell.run(RUN_PYTHON, self._python, "-c", source, request, timeout_sec=timeout_sec)
        if done.status:
            raise RobotError(
                f"Launches cannot be managed on {self.host}: {done.errors.strip()[-600:]}",
                "Check target.setup and target.python.",
            )
        return json.loads(done.output.splitlines()[-1])
