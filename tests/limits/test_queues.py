"""What waits or is remembered is bounded, also under a cap on memory."""

import asyncio
import functools
import os
import sys
from contextlib import suppress

import httpx2
import psutil
import pytest

from reins_mcp.errors import BusyError, NotFoundError
from reins_mcp.relay.frames import MARKER, take_whole
from reins_mcp.relay.outbox import Outbox
from reins_mcp.robot.perception.image_worker import ImageWorker
from reins_mcp.safety.commands import Command, Commands
from tests.support.caps import cap_memory, capped
from tests.support.client import reins
from tests.support.http import reins_over_http
from tests.support.pipes import piped
from tests.support.robots import motions
from tests.support.sim import sim_robot

pytestmark = pytest.mark.xdist_group("limits-queues")


async def test_approvals_missions_and_sql_are_refused_past_their_limits(tmp_path):
    step = {"tool": "move", "arguments": {"direction": "rotate_left", "angle_deg": 1}}
    (table := tmp_path / "a.csv").write_text("t,a\n0,1\n1,2\n")
    async with sim_robot("ros2", tmp_path) as rig, reins(rig, tmp_path, mode="real") as server:
        await server.ok("get_state")
        cap_memory(server.process, 2**30)
        assert "50" in (await server.fails("INVALID_ARGUMENT", "run_mission", steps=[step] * 20_000))["error"]
        for angle in range(1, 33):
            await server.fails("PENDING_CONFIRMATION", "move", direction="rotate_left", angle_deg=angle)
        await server.fails("BUSY", "move", direction="rotate_left", angle_deg=33)
        for sql, words in (("SELECT list(range) FROM range(2000000000)", "256 MB"), (" " * 20_001, "20")):
            refusal = await server.fails("INVALID_ARGUMENT", "query_recording", bag_path=str(table), sql=sql)
            assert words in refusal["error"]
        assert (await server.ok("stop"))["stopped"]
        assert not motions(rig)


async def test_an_http_body_is_refused_before_it_is_all_read(tmp_path):
    async def endless():
        for _ in range(64):
            yield bytes(2**20)

    async with reins_over_http(None, tmp_path) as served, served.client() as server:
        await server.ok("get_capabilities")
        cap_memory(psutil.Process(served.process.pid), 2**25)
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        async with httpx2.AsyncClient(trust_env=False, timeout=60) as http:
            assert (await http.post(served.url, content=endless(), headers=headers)).status_code == 413
        await server.ok("get_capabilities")


async def test_only_the_latest_commands_are_remembered():
    commands, first = Commands(), Command("move", "", dict)
    with capped():
        for command in (first, *(Command("move", "", dict) for _ in range(200))):
            commands.add(command)
            command.finish(None)
    assert commands.get(command.id) is command
    with pytest.raises(NotFoundError):
        commands.get(first.id)


def test_a_stream_that_nobody_takes_is_bounded_in_the_relay_and_holds_back_no_answer():
    reading, writing = os.pipe()
    outbox, received, frames = Outbox(writing, print), bytearray(), []
    with capped(cpu_sec=20):
        for _ in range(1000):
            outbox.stream(1, {"op": "message", "stream": 1, "message": bytes(2**20)}, live=False)
    outbox.answer({"op": "answer", "id": 7})
    assert os.read(reading, len(MARKER)) == MARKER
    while {"op": "answer", "id": 7} not in frames:
        received += os.read(reading, 2**16)
        frames += iter(functools.partial(take_whole, received), None)
    os.close(reading)
    assert sum(len(frame["data"]) for frame in frames if frame["op"] == "part") <= 2**17


async def test_calls_that_wait_on_standard_input_are_not_read_without_end():
    """Nothing takes the lines here, as when the server is held up."""
    program = """
import asyncio
from reins_mcp.server.admission import Admission
from reins_mcp.server.stdio import _Input
from reins_mcp.toolsets.catalogue import Catalogue
async def main():
    lines = _Input(Admission(Catalogue()))
    print(flush=True)
    await asyncio.Future()
asyncio.run(main())
"""
    pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
    process, sent_mib = await asyncio.create_subprocess_exec(sys.executable, "-c", program, **pipes), 0
    try:
        await process.stdout.readline()
        with suppress(TimeoutError):
            while sent_mib < 100:
                process.stdin.write(b" " * (2**20 - 1) + b"\n")
                await asyncio.wait_for(process.stdin.drain(), 60 if sent_mib < 32 else 1)
                sent_mib += 1
    finally:
        process.kill()
        await process.wait()
    assert 32 <= sent_mib < 40


async def test_pictures_that_wait_for_their_worker_are_bounded():
    worker = ImageWorker(None)
    for _ in range(64):
        worker.start("pictures:warm_up")
    with pytest.raises(BusyError, match="64 pictures"):
        worker.start("pictures:warm_up")
    await worker.close()


async def test_an_endless_line_on_standard_input_is_dropped_and_the_next_is_served(tmp_path):
    async with sim_robot("ros2", tmp_path) as rig, piped(rig, tmp_path) as client:
        await client.call("get_state")
        cap_memory(psutil.Process(client.process.pid), 2**28)
        for _ in range(400):
            client.process.stdin.write(b"x" * 2**20)
            await client.process.stdin.drain()
        client.process.stdin.write(b"\n")
        assert (await client.call("stop"))["stopped"]
        assert "over 33554432 bytes was dropped" in client.log.read_text()
