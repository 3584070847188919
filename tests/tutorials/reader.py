"""A reader who follows a tutorial from top to bottom, in an empty folder.

| A block of the page | The reader |
|---|---|
| whose first line is a comment with a file's name | saves that file |
| the same, as `# reins.yaml: change these lines` | changes those keys of the file |
| `sh` | runs it in bash. It must succeed, unless its output shows `"success": false` |
| `sh` with `reins-mcp sim` | starts the simulator with those flags, on a free port |
| `sh` that ends in `# leave it running` | goes on once it has printed the next block |
| `text`, `json` or `yaml` after a command | compares it with the output, as outputs.py says |
| `text` with `[y/N] y` | also types that answer |
| `json` with `mcpServers` | starts that server from an MCP client |

Only the robot's address differs from the page, and the monitors are the tests' patient ones.
"""

import asyncio
import contextlib
import json
import os
import pty
import re
import shlex
import signal
import sys
from pathlib import Path

import yaml
from markdown_it import MarkdownIt
from mcp import Client, StdioServerParameters

from tests.support.checkout import ROOT, UV, tool_folders
from tests.support.client import PATIENT, REINS, Reins, write_configuration
from tests.support.robots import motions
from tests.support.sim import sim_robot
from tests.support.waiting import PATIENCE_SEC, until
from tests.tutorials.outputs import Outputs

TUTORIALS = ROOT / "docs/tutorials"
FILE = re.compile(r"(?:#|<!--) ([\w/-]+\.\w+)(: change these lines)?(?: -->)?\n")
ADDRESS = re.compile(r"\b(?:wss?|ssh|yunji)://[\w@.:-]*\w")
COMMAND_SEC = 8 * PATIENCE_SEC
YES = "[y/N] y"


def page(name):
    return (TUTORIALS / name).read_text(encoding="utf-8")


def steps(text):
    """Each file, command and client entry, as its language, its text and the outputs shown after it."""
    found = []
    for block in (token for token in MarkdownIt().parse(text) if token.type == "fence"):
        if block.info == "sh" or FILE.match(block.content) or '"mcpServers"' in block.content:
            found.append((block.info, block.content, []))
        else:
            assert block.info in ("text", "json", "yaml"), f"nothing runs this: {block.content}"
            assert found[-1][0] == "sh", f"no command prints this: {block.content}"
            found[-1][2].append((block.info, block.content))
    return found


def merged(values, changes):
    if isinstance(values, dict) and isinstance(changes, dict):
        return values | {key: merged(values.get(key), value) for key, value in changes.items()}
    return changes


class Terminal:
    """A command in a terminal of its own."""

    def __init__(self, process, files):
        self.process, self.files = process, files

    @property
    def output(self):
        return self.files[0].read_text()

    @property
    def screen(self):
        """Questions and errors, and then the output."""
        return f"{self.files[1].read_text()}\n{self.output}".replace("[y/N] ", f"{YES}\n")

    async def status(self):
        return await asyncio.wait_for(self.process.wait(), COMMAND_SEC)


class Reader:
    def __init__(self, folder, stack):
        self.scratch, self.folder, self.stack = folder, folder / "tutorial", stack
        self.folder.mkdir()
        self.outputs = Outputs()
        self.rig = None
        self.simulator = {"module": "tests.support.lockstep", "flags": ["--sim-time"]}
        self.replacements = {}
        """The test's own words for the page's, such as an address."""
        self.not_run = ()
        """The programs whose blocks are left out."""
        self.attempts = 1
        """How often a command may be tried, as long as it has not moved the base."""
        self.results = []
        """Each JSON result that was compared."""
        self.waiting = None
        self.count = 0
        # A command that names no robot must not reach the default address.
        patient = {"target": {"url": "none"}, "safety": PATIENT}
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("REINS_", "ROS"))},
            **tool_folders(folder),
            "PATH": os.pathsep.join([str(folder / "bin"), str(UV.absolute().parent), os.environ["PATH"]]),
            "REINS_HOME": str(folder / "home"),
            "REINS_CONFIG": write_configuration(folder / "patient", patient),
            "PYTHONUNBUFFERED": "1",
            "UV_PYTHON": sys.executable,
        }
        for each in ("bin", "tools"):
            (folder / each).mkdir()

    def install(self):
        """Put the tests' own Reins where `uv tool install` would."""
        (self.scratch / "bin/reins-mcp").symlink_to(REINS[0])
        (self.scratch / "tools/reins-mcp").symlink_to(sys.prefix)

    def connect(self, address, rig):
        self.rig = rig
        self.replacements[address] = rig.target["url"]

    async def follow(self, text):
        for language, content, shown in steps(text):
            if name := FILE.match(content):
                self.save(name[1], content, is_change=bool(name[2]))
            elif language == "json":
                await self.serve(json.loads(content))
            elif content.startswith("reins-mcp sim"):
                await self.simulate(shlex.split(content, comments=True)[2:], shown)
            elif content.split()[0] not in self.not_run:
                await self.run(content, shown)
        assert not self.waiting, "a command was left running"

    def own(self, text):
        """A page's text with the test's robot and the real ids."""
        for theirs, ours in self.replacements.items():
            text = text.replace(theirs, ours)
        allowed = {self.rig.target["url"]} if self.rig else set()
        assert set(ADDRESS.findall(text)) <= allowed, f"this could reach a real robot: {text}"
        return self.outputs.with_real_ids(text)

    def save(self, name, content, is_change):
        file, content = self.folder / name, self.own(content)
        if file.suffix == ".yaml":
            values = merged(yaml.safe_load(file.read_text()) if is_change else {}, yaml.safe_load(content))
            route = {key: value for key, value in self.rig.target.items() if key != "url"} if self.rig else {}
            values = merged({"target": {"url": "none"}}, values)
            content = yaml.safe_dump(merged(values, {"target": route, "safety": PATIENT}))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)

    async def simulate(self, flags, shown):
        port = flags.pop(flags.index("--port") + 1)
        flags.remove("--port")
        flags += self.simulator["flags"]
        starting = sim_robot("ros2", self.scratch / "sim", *flags, module=self.simulator["module"])
        self.connect(f"ws://127.0.0.1:{port}", await self.stack.enter_async_context(starting))
        assert [self.own(text).strip() for _, text in shown] == [self.rig.target["url"]]

    async def serve(self, configuration):
        (entry,) = configuration["mcpServers"].values()
        assert entry == {"command": "reins-mcp", "args": ["--target", "sim"]}, "this could reach a real robot"
        async with Client(StdioServerParameters(**entry, env=self.env)) as client:
            self.results.append(await Reins(client, Path(self.env["REINS_HOME"]), []).ok("list_places"))

    async def run(self, command, shown):
        typed = "y\n" if any(YES in text for _, text in shown) else ""
        if command.rstrip().endswith("# leave it running"):
            terminal = self.waiting = await self.start(command, typed)
            await until(
                lambda: terminal.process.returncode is not None or not self.differences(terminal, shown),
                f"the output of {command}",
                COMMAND_SEC,
            )
            assert not self.differences(terminal, shown), f"{command}\n{terminal.screen}"
            return
        # After an approval, the last output is that of the command that waited for it.
        waiting, self.waiting = self.waiting, None
        shown, later = (shown[:-1], shown[-1:]) if waiting else (shown, [])
        for _ in range(self.attempts):
            files, moved = set(self.folder.iterdir()), self.motions()
            if not (problem := await self.problem(await self.start(command, typed), shown)):
                break
            if self.motions() != moved:
                break
            for file in set(self.folder.iterdir()) - files:
                if file.is_file():
                    file.unlink()
        assert not problem, f"{command}\n{problem}"
        if waiting:
            assert not (problem := await self.problem(waiting, later)), problem

    def motions(self):
        return motions(self.rig) if self.rig else []

    async def problem(self, terminal, shown):
        status = await terminal.status()
        fails = any(kind == "json" and json.loads(text).get("success") is False for kind, text in shown)
        if status != int(fails):
            return f"It ended with status {status}:\n{terminal.screen}"
        if differences := self.differences(terminal, shown):
            return f"The page shows:\n{differences[0]}\nIt printed:\n{terminal.screen}"
        self.results += [json.loads(terminal.output) for kind, _ in shown if kind == "json"]
        return None

    def differences(self, terminal, shown):
        def agrees(kind, text):
            if kind == "text":
                return self.outputs.has_text(text, terminal.screen)
            parse = json.loads if kind == "json" else yaml.safe_load
            return self.outputs.has_value(parse(text), parse(terminal.output))

        return [text for kind, text in shown if not agrees(kind, self.own(text))]

    async def start(self, command, typed):
        self.count += 1
        files = [self.scratch / f"command-{self.count}.{stream}" for stream in ("out", "err")]
        keyboard, line = pty.openpty()
        for descriptor in (keyboard, line):
            self.stack.callback(os.close, descriptor)
        # With no answer on the page, a question is answered with no, and the command fails.
        os.write(keyboard, (typed or "n\n").encode())
        with files[0].open("w") as output, files[1].open("w") as errors:
            process = await asyncio.create_subprocess_exec(
                *("bash", "-ec", self.own(command)),
                stdin=line,
                stdout=output,
                stderr=errors,
                cwd=self.folder,
                env=self.env,
                start_new_session=True,
            )
        self.stack.push_async_callback(_end, process)
        return Terminal(process, files)


async def _end(process):
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    await process.wait()
