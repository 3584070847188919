"""A shell on a host: this machine, or another through the system's `ssh`.

A script is always Reins' own text. Whatever comes from a user reaches it only as an argument (`"$1"`).
"""

import asyncio
import contextlib
import os
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from reins_mcp.errors import DeadlineError, SettingsError, UnreachableError
from reins_mcp.settings.sections import Target

_SSH_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=2",
    "ServerAliveCountMax=3",
    "RequestTTY=no",
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
)
_SSH_FAILED = 255
_SSH_REMEDIES = {
    "Host key verification failed": "Run `ssh {host}` once in a terminal and check the host's key. Reins "
    "accepts only a key that is already known.",
    "Permission denied": "Install your key with `ssh-copy-id {host}`, or load it into ssh-agent. Reins never "
    "uses a password.",
}

# Arguments: the setup file or nothing, the ROS version or nothing, then NAME=VALUE up to `--`. The values
# are exported twice because a setup file may both read and overwrite them.
_ROS_PRELUDE = r"""
reins_setup=$1 reins_version=$2 reins_env=(); shift 2
while [ "$1" != -- ]; do reins_env+=("$1"); export "$1"; shift; done; shift
case $reins_setup in "~/"*) reins_setup=$HOME/${reins_setup#"~/"};; esac
if [ -z "$reins_setup" ] && ! [[ $ROS_VERSION && $ROS_VERSION = "${reins_version:-$ROS_VERSION}" ]]; then
  for reins_file in /opt/ros/*/setup.bash; do
    [ -e "${reins_file%/*}/.catkin" ] && reins_found=1 || reins_found=2
    [[ -e $reins_file && $reins_found = "${reins_version:-$reins_found}" ]] || continue
    if [ -n "$reins_setup" ]; then
      echo "Both $reins_setup and $reins_file exist: name one in target.setup." >&2; exit 78
    fi
    reins_setup=$reins_file
  done
fi
if [ -n "$reins_setup" ]; then
  [ -f "$reins_setup" ] || { echo "target.setup names $reins_setup, which is not a file." >&2; exit 78; }
  reins_source() { . "$reins_setup"; }; reins_source </dev/null >&2
fi
for reins_pair in "${reins_env[@]}"; do export "$reins_pair"; done
"""

# Arguments: `target.python`, then its own. There is no `exec`, because asyncio kills its child when the loop
# closes, and the relay must outlive that to send its stops.
RUN_PYTHON = 'case $1 in "~/"*) set -- "$HOME/${1#"~/"}" "${@:2}";; esac; "$@"; exit'


@dataclass(frozen=True)
class Completed:
    """A finished script's exit status, standard output and standard error."""

    status: int
    output: str
    errors: str


@dataclass(frozen=True)
class Shell:
    """Runs bash scripts on one machine, in its ROS environment.

    `host` is `name` or `user@name` for SSH, or None for this machine. `setup`, `ros_version` and `env` make
    the ROS environment.
    """

    host: str | None = None
    port: int | None = None
    ssh_config: str | None = None
    setup: str | None = None
    ros_version: int | None = None
    env: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, target: Target) -> Self:
        """Return the shell in which a target's relay, launches and recordings run."""
        address = target.url if target.scheme == "ssh" else target.ssh_host
        host, port = (
            _split_address(address) if address and target.scheme not in ("ros1", "ros2") else (None, None)
        )
        for name in target.env:
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise SettingsError(f"target.env has {name!r}, which is not the name of a variable.")
        version = {"ros1": 1, "ros2": 2}.get(target.scheme)
        return cls(host, port, target.ssh_config, target.setup, version, target.env)

    @property
    def label(self) -> str:
        """The host's name for messages and launch handles: `localhost` for this machine."""
        return self.host or "localhost"

    def command(self, script: str, *arguments: str, ros: bool = True) -> list[str]:
        """Return the command line that runs a bash script on the host, by default in the ROS environment."""
        if ros:
            pairs = [f"{name}={value}" for name, value in self.env.items()]
            arguments = (self.setup or "", str(self.ros_version or ""), *pairs, "--", *arguments)
        bash = ["bash", "-c", (_ROS_PRELUDE if ros else "") + script, "reins", *arguments]
        if self.host is None:
            return bash
        return ["ssh", *self._options(), "--", self.host, "exec " + shlex.join(bash)]

    def fetch_command(self, source: str, destination: Path) -> list[str]:
        """Return the command line that copies a file or a folder from the host to this machine.

        Older versions of scp pass `source` to the host's shell, so it must be safe as shell text.
        """
        if self.host is None:
            return ["cp", "-R", "--", source, str(destination)]
        user, at, name = self.host.rpartition("@")
        host = f"{user}{at}[{name}]" if ":" in name else self.host
        return ["scp", "-r", "-q", *self._options(), "--", f"{host}:{source}", str(destination)]

    def _options(self) -> list[str]:
        options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
        options += ["-o", f"Port={self.port}"] if self.port else []
        return options + (["-F", str(Path(self.ssh_config).expanduser())] if self.ssh_config else [])

    async def start(self, script: str, *arguments: str, ros: bool = True) -> asyncio.subprocess.Process:
        """Start a script with three pipes, in a session of its own to outlive Reins' process group."""
        command, pipe = self.command(script, *arguments, ros=ros), asyncio.subprocess.PIPE
        try:
            return await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=pipe, env=_environment(), start_new_session=True
            )
        except OSError as error:
            raise UnreachableError(
                f"{command[0]} cannot be run: {error}.", f"Install {command[0]}."
            ) from error

    async def run(self, script: str, *arguments: str, ros: bool = True, timeout_sec: float = 20) -> Completed:
        """Run a script to its end, and return its exit status and output.

        Raises if the host cannot be reached or the time runs out, but not if the script fails.
        """
        process = await self.start(script, *arguments, ros=ros)
        try:
            async with asyncio.timeout(timeout_sec):
                output, errors = await process.communicate(b"")
        except TimeoutError:
            raise DeadlineError(f"A command on {self.label} took more than {timeout_sec:g} s.") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
        done = Completed(
            await process.wait(), output.decode(errors="replace"), errors.decode(errors="replace")
        )
        if failure := self.ssh_failure(done.status, done.errors):
            raise failure
        return done

    def ssh_failure(self, status: int | None, errors: str) -> UnreachableError | None:
        """Return the error to raise if this exit status means that `ssh` itself failed, else None."""
        if self.host is None or status != _SSH_FAILED:
            return None
        remedies = (remedy for sign, remedy in _SSH_REMEDIES.items() if sign in errors)
        remedy = next(remedies, "Check that `ssh {host}` works in a terminal.").format(host=self.host)
        return UnreachableError(f"ssh to {self.host} failed: {errors.strip()[-600:]}", remedy)


def _split_address(address: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(address if "://" in address else f"ssh://{address}")
        port = parts.port
    except ValueError as error:
        raise SettingsError(f"The SSH address is not [USER@]HOST[:PORT]: {error}.") from None
    if parts.password is not None:
        raise SettingsError("The SSH address holds a password.", "Remove it: Reins logs in with keys only.")
    # Not `hostname`, which is in lower case: the aliases of an ssh configuration are case-sensitive.
    host = unquote(re.sub(r":\d*$", "", parts.netloc)).replace("[", "").replace("]", "")
    if not re.fullmatch(r"(\w[\w.-]*@)?[\w:][\w.:-]*", host, re.ASCII) or parts.path.strip("/"):
        raise SettingsError(f"{address!r} is not an SSH address.", "Give it as [USER@]HOST[:PORT].")
    return host, port


def _environment() -> dict[str, str]:
    """Reins' environment without its own virtual environment, whose `python3` has no ROS."""
    environment = dict(os.environ)
    if sys.prefix != sys.base_prefix:
        own = str(Path(sys.prefix, "bin"))
        environment["PATH"] = os.pathsep.join(folder for folder in os.get_exec_path() if folder != own)
        environment.pop("VIRTUAL_ENV", None)
    return environment
