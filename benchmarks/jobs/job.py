"""What a job is, and what its reference solution and its judge are given."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from mcp import Client

from tests.support.rig import Rig

Json = dict[str, Any]


class FailedError(Exception):
    """The job was not done. The message says why."""


@dataclass
class Tools:
    """The tools of one Reins server, with a count of the calls and of the bytes of text in their results."""

    client: Client
    folder: Path
    """The folder that a prompt names as `{folder}`."""
    calls: int = 0
    text_bytes: int = 0

    async def attempt(self, tool: str, /, **arguments: Any) -> Json:
        """Call a tool, and return its result whether it succeeded or not."""
        result = await self.client.call_tool(tool, arguments)
        texts = [block.text for block in result.content if block.type == "text"]
        self.calls += 1
        self.text_bytes += sum(len(text.encode()) for text in texts)
        return json.loads(texts[-1])

    async def call(self, tool: str, /, **arguments: Any) -> Json:
        """Call a tool, and return its result. Raises `FailedError` if the tool fails."""
        result = await self.attempt(tool, **arguments)
        if not result["success"]:
            raise FailedError(f"{tool} answered {result.get('error_code')}: {result.get('error')}")
        return result


@dataclass
class Outcome:
    """What a judge may read. It holds no result of any tool."""

    sim: Rig
    """The simulator's control channel, and its log of what the robot received."""
    folder: Path
    reply: str
    """The agent's final reply."""
    track: list[Json]
    """The simulator's true state, about ten times a second, from before the agent began until it ended."""

    @property
    def before(self) -> Json:
        """The true state before the agent began."""
        return self.track[0]

    @property
    def after(self) -> Json:
        """The true state after the agent ended."""
        return self.track[-1]


class Job:
    """One job. A subclass's docstring is what the person says, and its name is the job's name."""

    answer: ClassVar[str] = ""
    """For a question, what the last line of the reply must hold."""
    dialect: ClassVar[str] = "ros2"
    start: ClassVar[tuple[float, float, float]] = (0.0, 0.0, 0.0)
    """The robot's x, y and yaw on the map."""
    settings: ClassVar[Json] = {}
    """Sections of Reins' settings, beside those that every job has."""

    @property
    def name(self) -> str:
        """Such as `drive_forward`."""
        return re.sub(r"(?<=.)([A-Z])", r"_\1", type(self).__name__).lower()

    @property
    def topic(self) -> str:
        """The name of the file that holds the job."""
        return type(self).__module__.rpartition(".")[2]

    def prompt(self, folder: Path | str) -> str:
        """All that the agent is told."""
        words = " ".join(self.__doc__.split()).replace("{folder}", str(folder))
        form = f' End your reply with a line "Answer: ..." that holds only {self.answer}.'
        return words + form if self.answer else words

    async def set_up(self, sim: Rig, folder: Path) -> None:
        """Prepare the simulator and the agent's folder."""

    async def solve(self, tools: Tools) -> object:
        """The reference solution, which uses only the tools and the prompt. Returns a question's answer."""
        raise NotImplementedError

    follow_up = None
    """An optional `async def follow_up(self, tools, sim)`, for a job whose result Reins stores.

    After the agent has ended, it calls a new Reins with the same home, and ignores the results. The judge
    then sees in the simulator what the stored place, zone or emergency stop made the robot do.
    """

    async def judge(self, outcome: Outcome) -> None:
        """Raise `FailedError` unless the job was done."""
        raise NotImplementedError
