"""What every test robot offers a test, whether it is the simulator, real ROS 1 or real ROS 2."""

import asyncio
import json
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.waiting import PATIENCE_SEC


@dataclass
class Rig:
    """A running test robot. `process` takes one JSON line on stdin and answers with one on stdout."""

    target: dict
    """The configuration's `target:` section."""
    ros_version: int
    stamped: bool
    """Whether /cmd_vel is a TwistStamped."""
    process: asyncio.subprocess.Process
    log: Path
    prefix: list = field(default_factory=list)
    """The argv prefix under which a process must run to reach the robot."""
    expected: frozenset = frozenset()
    """The capabilities that a new server is given time to discover."""
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock, repr=False)

    def received(self, name=None):
        """What the robot has received, oldest first, each as `{"t", "name", "message"}`."""
        # The last piece is empty, or a line that is still being written.
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        entries = [json.loads(line) for line in lines]
        return [entry for entry in entries if name in (None, entry["name"])]

    def velocities(self, topic="/cmd_vel"):
        """The velocity commands received, as `(t, vx, vy, wz)`."""
        twists = [(e["t"], e["message"].get("twist", e["message"])) for e in self.received(topic)]
        return [(t, v["linear"]["x"], v["linear"]["y"], v["angular"]["z"]) for t, v in twists]

    async def command(self, op, **args):
        """Give the robot an order behind Reins' back. An answer with an `error` key fails the test."""
        async with self._turn, asyncio.timeout(PATIENCE_SEC):
            self.process.stdin.write(json.dumps({"op": op, **args}).encode() + b"\n")
            await self.process.stdin.drain()
            line = await self.process.stdout.readline()
        assert line, f"the robot ended before it answered {op}"
        answer = json.loads(line)
        assert "error" not in answer, answer["error"]
        return answer
