"""Every command, configuration and client entry in the manual, run on the simulator.

A page is followed from top to bottom in a folder of its own. A command must succeed, unless a comment
after it names an error code. A block of YAML whose first line is like `# reins.yaml` is saved by that name.
Of `make` and `pytest`, which are running this, it is only checked that they know what is asked.
"""

import asyncio
import json
import os
import re
import shlex
import tomllib
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
import yaml
from mcp import Client, StdioServerParameters
from websockets.asyncio.client import connect

from reins_mcp.cli import make_parser
from reins_mcp.settings.loading import load_robots
from reins_mcp.settings.sections import Settings
from tests.docs.manual import PAGES, blocks, spans
from tests.support.checkout import ROOT, UV, tool_folders
from tests.support.client import PATIENT, REINS, Reins, reins, run_cli, write_configuration
from tests.support.http import Served

pytestmark = pytest.mark.timeout(400)

# These need ROS, another machine, or the rights to change this one.
NOT_RUN = {"ros2", "gz", "roslaunch", "rosrun", "source", "ssh", "ssh-copy-id", "sudo", ".ci/run"}
NOT_RUN |= {"examples/gazebo/start.sh"}  # tests/stacks/gazebo runs it.
NOT_RUN |= {"docker", "buildah", "debootstrap"}  # tests/stacks/containers builds and runs the images.
PARSERS = {"json": json.loads, "yaml": yaml.safe_load, "toml": tomllib.loads}
STEP = {"direction": "rotate_left", "angle_deg": 5}


def on_the_simulator(words):
    """A command's words, with its robot and its ports replaced by the test's own."""
    words = list(words) if words and not words[0].startswith("-") else ["serve", *words]
    args = make_parser().parse_args(words)
    targets = getattr(args, "target", None) or ["sim"]
    own = {"target": stand_in(targets[0]), "port": "0", "http": "127.0.0.1:0"}
    for name, value in own.items():
        if f"--{name}" in words:
            words[words.index(f"--{name}") + 1] = value
        elif name != "http" and hasattr(args, name):
            words += [f"--{name}", value]
    assert "://" not in " ".join(words), "this could reach a real robot"
    return words


def stand_in(target):
    if target == "none" or re.match(r"(\w+=)?sim", target):
        return target
    return {"yunji": "sim:yunji", "ros1": "sim:ros1"}.get(target.partition(":")[0], "sim")


def client_entries(value):
    """The commands that a client's configuration would start."""
    if isinstance(value, dict):
        if "command" in value and "args" in value:
            yield [value["command"], *value["args"]]
        for inner in value.values():
            yield from client_entries(inner)


class Reader:
    """Someone who types what a page says."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.env = {
            "PATH": os.environ["PATH"],
            "REINS_HOME": str(folder / "home"),
            "REINS_CONFIG": write_configuration(folder / "patient", {"safety": PATIENT}),
        }
        self.server = None
        self.served = []

    async def follow(self, language, text):
        if language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                await self.type(line)
        elif language in PARSERS:
            value = PARSERS[language](text)
            for command, *words in client_entries(value):
                assert command.endswith("reins-mcp")
                await self.serve(on_the_simulator(words))
            if language == "yaml" and isinstance(value, dict) and value.keys() & Settings.model_fields.keys():
                self.configure(text, value)

    def configure(self, text, settings):
        name = re.match(r"# ([\w.-]+\.yaml)", text)
        path = self.folder / (name[1] if name else "unnamed.yaml")
        path.write_text(text)
        load_robots({}, str(path))
        mode = settings.get("target", {}).get("mode")
        safety = settings.get("safety", {}) | PATIENT
        path.write_text(
            yaml.safe_dump({**settings, "robots": {}, "target": {"mode": mode}, "safety": safety})
        )

    async def type(self, line):
        words = shlex.split(line, comments=True)
        variables = {}
        while words and re.match(r"[A-Z_]+=", words[0]):
            name, _, variables[name] = words.pop(0).partition("=")
        match words:
            case []:
                pass
            case ["reins-mcp", "--version" | "--help" as flag]:
                assert (await run_cli(flag, home=self.folder / "home"))[0] == 0
            case ["reins-mcp", *given] | ["claude" | "codex", "mcp", "add", _, "--", "reins-mcp", *given]:
                code = re.search(r" #.*?\b([A-Z]+_[A-Z_]+|BUSY|TIMEOUT)\b", line)
                await self.reins(on_the_simulator(given), variables, code and code[1])
            case ["uv", "tool" | "build", *_]:
                await self.uv(words[1:])
            case ["make", *targets]:
                await self.shell(shlex.join(["make", "--dry-run", *targets]), ROOT)
            case ["uv", "run", "pytest", *given]:
                await self.shell(shlex.join([str(UV), "run", "pytest", "--collect-only", *given]), ROOT)
            case ["openssl", *_]:
                await self.shell(line, self.folder)
            case [program, *_]:
                assert program in NOT_RUN, f"nothing runs this: {line}"

    async def uv(self, words):
        """Build or install from the checkout, into the reader's folder."""
        # An extra is gigabytes, so it is only looked for.
        for extra in re.findall(r"\[(\w+)]", " ".join(words)):
            project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            assert extra in project["optional-dependencies"]
        if any(word.startswith("git+") for word in words):
            return  # tests/test_packaging.py installs from a repository of its own.
        words = [*words, "--out-dir", "dist/"] if words[0] == "build" else words
        words = [str(self.folder / word) if word.startswith("dist/") else word for word in words]
        await self.shell(shlex.join([str(UV), *(re.sub(r"\[\w+]", "", word) for word in words)]), ROOT)

    async def shell(self, line, folder):
        env = {**os.environ, **tool_folders(self.folder)}
        process = await asyncio.create_subprocess_shell(line, cwd=folder, env=env)
        assert await process.wait() == 0, line

    async def reins(self, words, variables, error_code):
        if words[0] == "serve":
            await (self.serve_http(words, variables) if "--http" in words else self.serve(words, variables))
        elif words[0] == "sim":
            async with self.running(words, variables) as process:
                address = (await process.stdout.readline()).decode().strip()
                assert re.fullmatch(r"(ws|yunji)://127\.0\.0\.1:\d+", address)
                if address.startswith("ws"):
                    await (await connect(address, proxy=None)).close()
        elif words[0] in ("approve", "deny", "stop", "console"):
            await self.operate(words)
        else:
            env = self.env | variables
            status, output = await run_cli(*words, home=self.folder / "home", typed="y\n", env=env)
            assert (status, f'"error_code": "{error_code}"' in output) == (
                (1, True) if error_code else (0, False)
            ), f"{shlex.join(words)}\n{output}"

    async def serve(self, words, variables=None):
        if (words, variables or {}) not in self.served:
            self.served.append((words, variables or {}))
            env = self.env | (variables or {})
            async with Client(StdioServerParameters(command=REINS[0], args=words, env=env)) as client:
                assert (await client.list_tools()).tools[0].name == "stop"
                await Reins(client, self.folder, []).ok("stop")

    async def serve_http(self, words, variables):
        file = make_parser().parse_args(words).http_token_file
        token = (self.folder / file).read_text().strip() if file else variables.get("REINS_HTTP_TOKEN")
        async with self.running(words, variables) as process:
            url = re.search(r"serving (\S+)", (await process.stdout.readline()).decode())[1]
            async with Served(url, self.folder, process).client(token) as server:
                await server.ok("get_state")

    async def operate(self, words):
        """An operator's command needs a server, with something waiting for approval."""
        if self.server is None:
            serving = reins(None, self.folder / "operated", mode="real", target={"url": "sim"})
            self.server = await self.stack.enter_async_context(serving)
        if words[0] in ("approve", "deny"):
            await self.server.operator("stop")  # Ends an earlier line's grant.
            token = (await self.server.fails("PENDING_CONFIRMATION", "move", **STEP))["confirm_token"]
            words = [token if re.fullmatch(r"[A-Z0-9]{6}", word) else word for word in words]
        status, output = await self.server.operator(*words, typed="y\n")
        assert status == 0, f"{shlex.join(words)}\n{output}"
        if words[0] in ("approve", "deny"):
            moved = await self.server.call("move", **STEP, confirm_token=token)
            assert moved["success"] == (words[0] == "approve"), moved

    @asynccontextmanager
    async def running(self, words, variables):
        process = await asyncio.create_subprocess_exec(
            *REINS,
            *words,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=self.env | variables,
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.terminate()
            await process.wait()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
async def test_what_it_says_to_type_works(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with AsyncExitStack() as stack:
        reader = Reader(tmp_path, stack)
        for language, text in blocks(page):
            await reader.follow(language, text)


async def test_so_do_the_commands_within_sentences(tmp_path, monkeypatch):
    """Each is run once, unless a block has it. One with a placeholder is not a whole command."""
    quoted = {span.content for page in PAGES for span in spans(page) if span.type == "code_inline"}
    lines = [line for page in PAGES for _, text in blocks(page) for line in text.splitlines()]
    untyped = quoted - {line.partition(" #")[0].strip() for line in lines}
    commands = [line for line in untyped if re.fullmatch(r"reins-mcp [^…A-Z]+", line)]
    assert commands
    async with AsyncExitStack() as stack:
        for number, line in enumerate(sorted(commands)):
            reader = Reader(tmp_path / str(number), stack)
            monkeypatch.chdir(reader.folder)
            await reader.type(line)
