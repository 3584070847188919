"""Starts, lists and ends launches on the host where it runs. It stands alone, and is given to `python -c`.

Its argument is a JSON request, and the last line of its output is the JSON answer.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator, NamedTuple

# A launch counts as up once a node of its own has lived this long. Some have none, hence the limit.
STEADY_SEC, START_SEC = 1.5, 12.0
_LOOK_SEC = 0.1
_CORE = ("rosmaster", "rosout", "rospack", "catkin_find", "xacro")
_OPTIONS_WITH_VALUE = ("-p", "--port", "--pid", "-t", "--timeout", "-w", "--numworkers", "--launch-prefix")


class Process(NamedTuple):
    """One process from /proc. `started` is in clock ticks since boot, and tells a reused pid apart."""

    pid: int
    parent: int
    group: int
    started: int
    argv: list[str]
    state: str


def processes() -> Iterator[Process]:
    """Yield every process on this machine, except zombies."""
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            status = (folder / "stat").read_text(errors="replace").rpartition(")")[2].split()
            argv = [os.fsdecode(word) for word in (folder / "cmdline").read_bytes().split(b"\0")[:-1]]
            if status[0] != "Z":
                yield Process(
                    int(folder.name), int(status[1]), int(status[2]), int(status[19]), argv, status[0]
                )


def launch_of(argv: list[str]) -> tuple[str, str] | None:
    """Return the package and file that a command line launches, or None. A bare path has the package ""."""
    if argv and Path(argv[0]).name.startswith(("python", "bash", "sh")):
        argv = argv[1:]
    program, words = Path(argv[0]).name if argv else "", argv[1:]
    if program == "ros2" and words[:1] == ["launch"]:
        words = words[1:]
    elif program not in ("roslaunch", "rosmon") or "-c" in words:  # -c: another machine's launch
        return None
    names = [
        word
        for before, word in zip(["", *words], words)
        if not word.startswith("-") and ":=" not in word and before not in _OPTIONS_WITH_VALUE
    ]
    if not names:
        return None
    return (names[0], names[1]) if len(names) > 1 and "." not in names[0] else ("", names[0])


def process_tree(roots: set[tuple[int, int]], group: int | None = None) -> list[Process]:
    """Return the living `roots`, given as (pid, start time), the process group, and all their descendants."""
    everyone = list(processes())
    found = [each for each in everyone if (each.pid, each.started) in roots or each.group == group]
    for member in found:
        found += [each for each in everyone if each.parent == member.pid and each not in found]
    return found


def list_launches() -> list[dict[str, Any]]:
    """Return the package, file, pid and arguments of every running launch."""
    launches = ((each, launch_of(each.argv)) for each in processes())
    return [
        {
            "package": what[0],
            "launch_file": what[1],
            "pid": each.pid,
            "args": [w for w in each.argv if ":=" in w],
        }
        for each, what in launches
        if what
    ]


def start(commands: dict[str, list[str]], ros_version: int | None, folder: str) -> dict[str, Any]:
    """Start a detached process that logs into `folder`, wait for it to come up, and return its state.

    `commands` has the command line for each version of ROS. If the program is not installed, the answer has
    only `missing`.
    """
    versions = [str(ros_version)] if ros_version else [os.environ.get("ROS_VERSION", ""), "2", "1"]
    usable = [commands[v] for v in versions if v in commands and shutil.which(commands[v][0])]
    if not usable:
        return {"missing": sorted({commands[v][0] for v in versions if v in commands})}
    logs = Path(folder).expanduser()
    logs.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, log = tempfile.mkstemp(".log", time.strftime("%Y%m%d-%H%M%S-"), logs)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # If it is ignored here, it would be in the launch too.
    child = subprocess.Popen(
        usable[0],
        stdin=subprocess.DEVNULL,
        stdout=descriptor,
        stderr=descriptor,
        env={**os.environ, "PYTHONUNBUFFERED": "1"},
        start_new_session=True,
    )
    is_steady = await_steady(child, is_launch=launch_of(usable[0]) is not None)
    output = Path(log).read_bytes()[-20000:].decode(errors="replace")
    answer = {"command": usable[0], "pid": child.pid, "status": child.poll(), "log": log}
    return {**answer, "output": output, "is_steady": is_steady}


def await_steady(child: subprocess.Popen[bytes], is_launch: bool) -> bool:
    """Wait until a node of the launch is up. False if the launch exits or `START_SEC` passes first.

    On a busy machine a node takes long to start, and so to fail. It counts as up once it mostly sleeps.
    """
    began = time.monotonic()
    asleep: dict[int, list[bool]] = {}
    looks = round(STEADY_SEC / _LOOK_SEC)
    while child.poll() is None and time.monotonic() - began < START_SEC:
        for each in process_tree(set(), child.pid):
            is_core = any(Path(word).name in _CORE for word in each.argv[:2])
            if not is_launch or (each.pid != child.pid and not is_core):
                asleep.setdefault(each.pid, []).append(each.state == "S")
                if len(asleep[each.pid]) > looks and sum(asleep[each.pid][-looks:]) > looks / 2:
                    return True
        time.sleep(_LOOK_SEC)
    return False


def forwards_sigint(leader: Process) -> bool:
    """Whether the launch process passes SIGINT on to its nodes.

    `ros2 launch` does not if it has a terminal, since it assumes that Ctrl-C has reached them all.
    """
    try:
        has_terminal = str(Path(f"/proc/{leader.pid}/fd/0").resolve()).startswith(("/dev/pts/", "/dev/tty"))
    except OSError:
        return True
    return not has_terminal or bool({"-n", "--noninteractive"} & set(leader.argv))


def end(pid: int, package: str, launch_file: str, grace_sec: float) -> dict[str, Any]:
    """End a launch and its descendants with SIGINT, then SIGTERM, then SIGKILL, and report any survivors.

    If `pid` is not that launch, nothing is signalled and the answer has `refused`.
    """
    leader = next((each for each in processes() if each.pid == pid), None)
    if leader is None or launch_of(leader.argv) != (package, launch_file):
        return {"refused": "gone" if leader is None else "other"}
    # Started by a script, it shares that script's group, which is not ours to end.
    group = pid if leader.group == pid else None
    members, sent = process_tree({(pid, leader.started)}, group), []
    ended, is_forwarded = len(members), forwards_sigint(leader)
    for number, patience_sec in ((signal.SIGINT, grace_sec), (signal.SIGTERM, 3), (signal.SIGKILL, 3)):
        if not members:
            break
        # The launch gets the first chance to end its nodes in order. A second SIGINT would cut that short.
        gentle = number == signal.SIGINT
        for each in members:
            if not gentle or each.pid == pid or (each.group == group and not is_forwarded):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.kill(each.pid, number)
        sent.append(number.name)
        deadline = time.monotonic() + patience_sec
        while members and time.monotonic() < deadline:
            time.sleep(0.1)
            members = process_tree({(each.pid, each.started) for each in members}, group)
    return {"signals": sent, "processes": ended, "survivors": [each.pid for each in members]}


if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    operations: dict[str, Any] = {"start": start, "list": list_launches, "end": end}
    print("\n" + json.dumps(operations[request.pop("op")](**request)))
