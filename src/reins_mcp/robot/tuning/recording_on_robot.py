"""A recording made by ROS's own recorder on the robot, and fetched when it ends."""

import asyncio
import contextlib
import re
import secrets
import shutil
import subprocess
import time
from typing import Any

from reins_mcp.errors import CapabilityUnavailableError, ReinsError, RobotError
from reins_mcp.links.launches import host_of
from reins_mcp.robot.tuning.recording import Recording

_CLOSE_SEC = 60

# Arguments: the ROS version, a name, the seconds, then the topics. It prints the bag's path when recording
# has begun, and stops at the end of the time or of its input, so it outlives neither Reins nor the link.
_SCRIPT = r"""
version=$1 name=$2 seconds=$3; shift 3
folder=$(mktemp -d "${TMPDIR:-/var/tmp}/reins-XXXXXXXX") || exit
if [ "$version" = 1 ]; then
  bag=$folder/$name.bag; ready=$bag.active; recorder=(rosbag record -O "$bag")
else
  bag=$folder/$name; ready=$bag; recorder=(ros2 bag record -o "$bag" --include-hidden-topics)
  ros2 bag record --help 2>&1 | grep -q -e ' --topics' && recorder+=(--topics)
fi
set -m  # Without job control, a background process ignores SIGINT.
"${recorder[@]}" "$@" </dev/null >"$folder/log" 2>&1 & pid=$!
trap '' HUP PIPE
for _ in $(seq 200); do [ -e "$ready" ] || ! kill -0 $pid 2>/dev/null && break; sleep 0.1; done
[ -e "$ready" ] && echo "$bag" && read -r -t "$seconds"
kill -INT -- -$pid 2>/dev/null; wait $pid
for _ in $(seq 300); do kill -0 -- -$pid 2>/dev/null || break; [ -e "$bag" ] && break; sleep 0.1; done
[ -e "$bag" ] || { tail -c 600 "$folder/log" >&2; rm -f "$folder/log"; rmdir "$folder"; exit 1; }
"""


class RobotRecording(Recording):
    """Records with `rosbag record` or `ros2 bag record`, through a shell on the robot's host."""

    mode = "robot"

    async def begin(self) -> None:
        """Start the recorder on the host, and wait until it has created its bag."""
        shell = None if self.robot.is_simulated else host_of(self.robot.settings.target)
        if shell is None:
            raise CapabilityUnavailableError(
                "Reins has no shell on this target's host.", "Set target.ssh_host, or use mode link."
            )
        self._shell = shell
        version = (await self.robot.link.reader()).ros_version
        arguments = (str(version), f"bag_{secrets.token_hex(4)}", f"{self.duration_sec:.3f}", *self.topics)
        self._process = process = await shell.start(_SCRIPT, *arguments)
        assert process.stdin and process.stdout
        try:
            self._remote = (await process.stdout.readline()).decode(errors="replace").strip()
        except BaseException:
            process.stdin.close()
            raise
        # The path goes to scp and later to rm, so it must be the one that the script makes.
        if not re.fullmatch(r"/[\w./-]*reins-\w{8}/bag_\w{8}(\.bag)?", self._remote, re.ASCII):
            raise await self._failure("did not start") or RobotError(
                f"{self._remote!r:.200} is not a plain path."
            )

    async def record(self) -> None:
        """Wait for the end, copy the bag to `path`, and delete it from the host if the copy succeeded."""
        began = time.monotonic()
        ended: asyncio.Future[Any] = asyncio.ensure_future(self._process.wait())
        while not self.command.ending.done() and not ended.done():
            self.command.progress = min((time.monotonic() - began) / self.duration_sec, 1.0)
            await asyncio.wait(
                [self.command.ending, ended], timeout=0.25, return_when=asyncio.FIRST_COMPLETED
            )
        self.outcome = {"bag_path": None, "remote_path": f"{self._shell.label}:{self._remote}"}
        if failure := await self._failure("failed"):
            raise failure
        await self._fetch()
        self.outcome = {}
        try:
            await self._shell.run('rm -r -- "$1"', self._remote.rpartition("/")[0], ros=False)
        except ReinsError:
            self.warnings.append(f"{self._remote} could not be removed from {self._shell.label}.")

    async def _failure(self, what: str) -> ReinsError | None:
        """End the recorder, and give the error if it left no bag."""
        assert self._process.stdin and self._process.stderr
        self._process.stdin.close()
        try:
            async with asyncio.timeout(_CLOSE_SEC):
                errors = (await self._process.stderr.read()).decode(errors="replace")
                status = await self._process.wait()
        except TimeoutError:
            self._process.kill()
            status, errors = 1, f"It did not end within {_CLOSE_SEC} s."
        failure = RobotError(
            f"The recorder on {self._shell.label} {what}: {errors.strip()[-600:]}",
            "Install rosbag there, or use mode link.",
        )
        return (self._shell.ssh_failure(status, errors) or failure) if status else None

    async def _fetch(self) -> None:
        """Copy under another name first, so that a broken copy never looks like the bag."""
        draft = self.path.with_name(f".{self.command.id}.part")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            copy = await asyncio.create_subprocess_exec(
                *self._shell.fetch_command(self._remote, draft),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
            _, errors = await copy.communicate()
            if copy.returncode:
                raise OSError(errors.decode(errors="replace").strip()[-600:])
            if self.path.exists():
                raise FileExistsError(f"{self.path} has appeared meanwhile")
            draft.rename(self.path)
        except OSError as error:
            with contextlib.suppress(OSError):
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
            raise RobotError(
                f"The bag was recorded, but could not be copied: {error}.",
                f"It is still at {self._remote} on {self._shell.label}: copy it from there.",
            ) from error
