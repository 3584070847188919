"""The client against a peer that the test plays by hand."""

import asyncio
import json

import pytest

from reins_mcp.errors import InvalidArgumentError, RobotError, SafetyRejectedError, UnreachableError
from reins_mcp.links.writes import Request
from reins_mcp.links.yunji.api import HALT, spell_request
from reins_mcp.links.yunji.control import Control
from reins_mcp.links.yunji.socket import Socket
from reins_mcp.links.yunji.stream import MAX_OBJECT_BYTES
from tests.support.waiting import PATIENCE_SEC

pytestmark = pytest.mark.anyio


class Peer:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def hear(self):
        request, _, self.uuid = (await self.reader.read(65536)).decode().rpartition("uuid=")
        return request[:-1]

    def say(self, **frame):
        self.writer.write(json.dumps(frame).encode())

    def answer(self, **keys):
        self.say(**{"type": "response", "uuid": self.uuid, "status": "OK", **keys})


@pytest.fixture
async def ends():
    peers = asyncio.Queue()
    server = await asyncio.start_server(lambda *streams: peers.put_nowait(Peer(*streams)), "127.0.0.1", 0)
    socket = await Socket.open(f"yunji://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    peer = await peers.get()
    yield socket, peer
    socket.close()
    peer.writer.close()
    server.close()


def ask(socket, path, timeout_sec=PATIENCE_SEC):
    return asyncio.create_task(socket.ask(path, {}, timeout_sec))


def test_a_request_is_raw_utf8_with_plain_numbers_and_no_line_ending():
    assert spell_request("/api/move", {"marker": "前台"}, "7") == "/api/move?marker=前台&uuid=7".encode()
    spelt = spell_request("/p", {"location": [10.0, -1e-9, 2e-4], "flag": True, "floor": -1}, "7")
    assert spelt == b"/p?location=10,0,0.0002&flag=true&floor=-1&uuid=7"


@pytest.mark.parametrize("name", ["a&location=9,9,0", "a b", "a\n", "a,b", "50%", "a+b", "a#", "a\u3000", ""])
def test_text_that_could_change_a_request_is_not_sent(name):
    with pytest.raises(InvalidArgumentError):
        spell_request("/api/move", {"marker": name}, "7")


async def test_a_reply_is_matched_by_its_uuid_alone(ends):
    socket, peer = ends
    frames, faults = [], []
    socket.on_frame, socket.on_malformed = frames.append, faults.append
    asking = ask(socket, "/api/a")
    await peer.hear()
    peer.answer(uuid="another", command="/api/a", results=1)
    peer.say(type="notification", code="01001")
    peer.answer(command="/api/misprint", results=2)
    assert (await asking)["results"] == 2
    assert frames == [{"type": "notification", "code": "01001"}]
    assert len(faults) == 1


async def test_nothing_is_written_until_even_an_abandoned_request_is_answered(ends):
    socket, peer = ends
    first, withdrawn, last = (ask(socket, path) for path in ("/api/a", "/api/b", "/api/c"))
    assert await peer.hear() == "/api/a"
    first.cancel()
    withdrawn.cancel()
    hearing = asyncio.create_task(peer.hear())
    assert not (await asyncio.wait([hearing], timeout=0.1))[0]
    peer.answer()
    assert await hearing == "/api/c"
    peer.answer(status="BUSY_NOW", error_message="later")
    with pytest.raises(RobotError, match=r"BUSY_NOW \(later\)"):
        await last


async def test_silence_ends_the_connection_and_what_waited_is_never_sent(ends):
    socket, peer = ends
    outcomes = await asyncio.gather(
        ask(socket, "/api/a", 0.05), ask(socket, "/api/b"), return_exceptions=True
    )
    assert [type(outcome) for outcome in outcomes] == [UnreachableError] * 2
    assert (await peer.reader.read()).count(b"/api/") == 1


async def test_an_endless_object_ends_the_connection(ends):
    socket, peer = ends
    asking = ask(socket, "/api/a")
    peer.writer.write(b'{"a": "' + b"x" * MAX_OBJECT_BYTES)
    with pytest.raises(UnreachableError, match="longer than"):
        await asking


async def test_there_is_no_raw_command(ends):
    with pytest.raises(SafetyRejectedError):
        await Control(ends[0]).send(Request("/api/shutdown", "yunji/srv/Cancel", {}))


@pytest.mark.parametrize("move_status", ["running", "idle"])
async def test_a_refused_cancel_holds_back_no_zero_and_matters_only_while_a_task_runs(ends, move_status):
    socket, peer = ends
    stopping = asyncio.create_task(Control(socket).send_stop(HALT))
    for expected in ("/api/move/cancel", "/api/joy_control?linear_velocity=0&angular_velocity=0"):
        assert await peer.hear() == expected
        peer.answer(status="REQUEST_DENIED")
    assert await peer.hear() == "/api/robot_status"
    peer.answer(results={"move_status": move_status})
    await asyncio.wait([stopping])
    assert isinstance(stopping.exception(), RobotError) == (move_status == "running")
