"""Replay what was sent to upstream rosbridge, and compare the kinds of answer, silence included."""

import asyncio
import contextlib
import json
import math

import cbor2
import pytest
from websockets.asyncio.client import connect

from tests.support.shared import SHARED, shared
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("sim-traces")

FOLDERS = {"ros1": "ros1-rosbridge-0.11.17", "ros2": "ros2-rosbridge-2.1.0"}
TRACES = [
    (dialect, path.stem)
    for dialect, folder in FOLDERS.items()
    for path in sorted((SHARED / "traces" / folder).glob("*.jsonl"))
] or [("ros2", "missing")]
LISTEN_SEC = 0.07
VERDICTS = {"result", "status", "success", "successful", "exists", "return_code"}
# Lines that rest on what is not here: MoveIt's ROS 1 definitions, and a topic from an earlier recording.
LEFT_OUT = {"generated_types": '"/mg/goal"', "client_disconnect": '"c4"'}
# After this many lines the recorder waited for the bridge to drop its publisher, which a reset does at once.
LONG_WAITS = {"client_disconnect": 7}
# After this many lines the recorder closed its first socket.
HANG_UPS = {"client_disconnect": 3, "cbor_raw_mixed_clients": 4}
# The recorder closed these sockets, or counted their messages, without noting it in the trace.
UNRECORDED = {"qos_transient_local_counts", "disconnect_drops_queued_stop", "action_disconnect"}


@pytest.fixture(scope="module")
async def robots(tmp_path_factory):
    shared("traces")
    folder = tmp_path_factory.mktemp("traces")
    async with contextlib.AsyncExitStack() as stack:
        yield {
            dialect: await stack.enter_async_context(
                sim_robot(dialect, folder, module="tests.sim.trace_fixture")
            )
            for dialect in FOLDERS
        }


def kind(value, key=None):
    """What is left of a frame without its particulars: its keys, types, emptiness and verdicts."""
    if isinstance(value, cbor2.CBORTag):
        return f"tag {value.tag}"
    if isinstance(value, dict):
        if "$cbor_tag" in value or "$bytes_hex" in value:
            return f"tag {value['$cbor_tag']}" if "$cbor_tag" in value else "bytes"
        return {name: kind(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return sorted({json.dumps(kind(item), sort_keys=True) for item in value})
    if key in VERDICTS and not isinstance(value, dict):
        return value
    return "empty" if value == "" else type(value).__name__


def subject(frame):
    return frame["op"], frame.get("topic") or frame.get("service") or frame.get("action"), frame.get("id")


class Socket:
    """A client that notes each frame with the number of the subscription that it answers."""

    def __init__(self, websocket):
        self.websocket = websocket
        self.rounds = {}
        self.unmatched, self.seen, self.expected = [], set(), set()
        self.reader = asyncio.create_task(self.read())

    def key(self, frame):
        return *subject(frame), self.rounds.get(frame.get("topic"))

    async def read(self):
        async for data in self.websocket:
            binary = isinstance(data, bytes)
            frame = cbor2.loads(data) if binary else json.loads(data)
            self.unmatched.append((self.key(frame), binary, frame))
            self.seen.add(self.key(frame))

    async def send(self, line):
        frame = line["frame"]
        if isinstance(frame, dict) and frame.get("op") == "subscribe":
            self.rounds[frame["topic"]] = self.rounds.get(frame["topic"], 0) + 1
        text = json.dumps(frame)
        for name, number in (("nan", math.nan), ("inf", math.inf)):
            text = text.replace(json.dumps({"$float": name}), json.dumps(number))
        await self.websocket.send(frame if isinstance(frame, str) else text)

    async def take(self, line):
        wanted = self.key(line["frame"]), "binary" in line
        self.expected.add(wanted[0])
        found = await until(lambda: [each for each in self.unmatched if each[:2] == wanted], f"{line}"[:300])
        self.unmatched.remove(found[0])
        return found[0][2]


async def settle(robot, sockets):
    """Return when the bridge has handled what was sent, and its answers have been read."""
    for _ in range(2):
        for socket in sockets.values():
            await (await socket.websocket.ping())
        await robot.command("clients")


@pytest.mark.parametrize(("dialect", "name"), TRACES)
async def test_the_same_kinds_of_answer(robots, dialect, name):
    text = shared(f"traces/{FOLDERS[dialect]}/{name}.jsonl").read_text()
    lines = [json.loads(line) for line in text.splitlines() if LEFT_OUT.get(name, "\n") not in line]
    robot, sockets = robots[dialect], {}
    await until(lambda: idle(robot), "the earlier trace's sockets to close")
    await robot.command("reset")
    await robot.command("old_release")
    async with contextlib.AsyncExitStack() as stack:
        for index, line in enumerate(lines):
            if index == LONG_WAITS.get(name):
                await robot.command("reset")
            if index == HANG_UPS.get(name):
                await sockets.pop(0).websocket.close()
                await settle(robot, sockets)
            number = line.get("client", line.get("conn", 0))
            if number not in sockets:
                sockets[number] = Socket(await stack.enter_async_context(connect(robot.target["url"])))
            if line["dir"] == "recv":
                assert kind(await sockets[number].take(line)) == kind(line["frame"])
                continue
            await sockets[number].send(line)
            await settle(robot, sockets)
            if "subscribe" in str(line["frame"])[:20] or "advertise" in str(line["frame"])[:20]:
                await asyncio.sleep(LISTEN_SEC)
        await asyncio.sleep(LISTEN_SEC)
        await settle(robot, sockets)
    for socket in sockets.values():
        await socket.reader
        assert name in UNRECORDED or socket.seen <= socket.expected, "upstream was silent"


async def idle(robot):
    return (await robot.command("clients"))["clients"] == 0
