"""A stop among many calls, and a server that has to end while its robot is out of reach."""

import asyncio
import fcntl
import json
import os
import signal
import sys
import termios

import pytest

from tests.faults.network import network_to
from tests.support.client import REINS, reins
from tests.support.http import reins_over_http
from tests.support.pipes import HELLO, SPIN, calls, line, piped
from tests.support.robots import motions, until_moving, until_stopped
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("overload")

READS = [(f"read {number}", "get_state", {}) for number in range(300)]


@pytest.fixture(scope="module")
async def shared_rig(tmp_path_factory):
    async with sim_robot("ros2", tmp_path_factory.mktemp("sim")) as robot:
        yield robot


@pytest.fixture
async def rig(shared_rig):
    await shared_rig.command("reset")
    return shared_rig


@pytest.mark.parametrize("name", ["stop", "stop_motion"])
async def test_a_stop_overtakes_queued_calls_and_a_move_among_them_never_starts(rig, tmp_path, name):
    async with piped(rig, tmp_path) as client:
        await client.spin(rig)
        late = ("late", "move", {"direction": "forward", "distance_m": 0.5, "wait_sec": 0})
        client.process.stdin.write(calls(*READS[:150], late, *READS[150:], ("stop", name, {})))
        assert (await client.answer("stop"))["stopped"]
        assert all([(await client.answer(key))["success"] for key, _, _ in READS])
        # In its turn it would have been refused as BUSY.
        assert "a stop was requested first" in (await client.answer("late"))["error"]
        await until_stopped(rig)
        assert not any(vx for _, vx, _, _ in rig.velocities())


async def test_a_client_that_reads_no_answers_can_still_stop(rig, tmp_path):
    async with piped(rig, tmp_path) as client:
        await client.spin(rig)
        client.process.stdout._transport.pause_reading()
        client.process.stdin.write(calls(*READS))
        await until(lambda: unread_bytes(client.process) > 32_000, "the answers to fill the pipe")
        # Each velocity is sent by the event loop, which a blocked write would hold up.
        sent = len(motions(rig))
        await until(lambda: len(motions(rig)) > sent + 20, "the turn to go on")
        client.process.stdin.write(calls(("stop", "stop", {})))
        await until_stopped(rig)
        client.process.stdout._transport.resume_reading()
        assert len((await client.answer("stop"))["cancelled"]) == 1


def unread_bytes(process):
    pipe = process.stdout._transport.get_extra_info("pipe")
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


async def test_what_is_printed_in_the_server_goes_to_its_log(tmp_path):
    program = "import signal, sys; from reins_mcp.cli import main; "
    program += "signal.signal(signal.SIGUSR1, lambda *_: print('stray', flush=True)); sys.exit(main())"
    async with reins(None, tmp_path, command=[sys.executable, "-c", program]) as server:
        server.process.send_signal(signal.SIGUSR1)
        await server.ok("get_capabilities")
        await until(lambda: "stray\n" in (tmp_path / "server.log").read_text(), "the line")


async def test_a_call_that_is_cancelled_in_the_queue_never_starts(rig, tmp_path):
    async with piped(rig, tmp_path) as client:
        cancel = line("notifications/cancelled", {"requestId": "spin"})
        client.process.stdin.write(
            calls(*READS, ("spin", "move", SPIN)) + cancel + calls(("last", "get_state", {}))
        )
        assert (await client.answer("last"))["active_commands"] == []
        assert not list((tmp_path / "home").glob("audit/*"))


async def test_over_http_a_stop_among_many_calls_holds(rig, tmp_path):
    async with reins_over_http(rig, tmp_path) as served, served.client() as one, served.client() as other:
        await one.ok("move", **SPIN)
        await until_moving(rig)
        *states, stop = await asyncio.gather(*(one.ok("get_state") for _ in range(90)), other.ok("stop"))
        assert (stop["stopped"], len(states)) == (True, 90)
        await until_stopped(rig)


@pytest.mark.parametrize("ending", ["input", "signal"])
@pytest.mark.parametrize("fault", ["cut", "silence"])
async def test_a_server_ends_while_its_robot_is_out_of_reach_and_says_what_it_owes(
    rig, tmp_path, fault, ending
):
    async with network_to(rig) as network, piped(rig, tmp_path, target={"url": network.url}) as client:
        await client.spin(rig)
        network.cut() if fault == "cut" else network.silence(forget=False)
        client.process.stdin.write(calls(*READS[:40]))
        await client.process.stdin.drain()
        client.process.stdin.close() if ending == "input" else client.process.terminate()
        await until(lambda: client.process.returncode is not None, "the server to end", patience_sec=12)
        assert "a stop has still not been delivered" in client.log.read_text()
        network.mend()
        await until_stopped(rig)


async def test_a_reader_that_has_gone_costs_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    for words in (["call", "get_capabilities", "--target", "none"], ["doctor", "--target", "none"]):
        process = await asyncio.create_subprocess_exec(
            *REINS, *words, stdout=writing, stderr=asyncio.subprocess.PIPE
        )
        assert b"Error" not in (await process.communicate())[1]
    os.close(writing)


async def test_a_client_that_closes_the_servers_output_ends_it_and_the_robot_stops(rig, tmp_path):
    async with piped(rig, tmp_path) as client:
        await client.spin(rig)
        client.process.stdout._transport.close()
        await until(lambda: client.process.stdout.at_eof(), "the pipe to close")
        client.process.stdin.write(calls(*READS[:3]))
        await until(lambda: client.process.returncode is not None, "the server to end")
        await until_stopped(rig)
        assert (client.process.returncode, client.log.read_text()) == (0, "")


async def test_answers_of_every_length_stay_whole_when_the_client_reads_late(rig, tmp_path):
    tools = ["get_state", "get_camera_image", "list_topics", "get_capabilities"] * 10
    async with piped(rig, tmp_path) as client:
        await client.call("get_state")
        client.process.stdout._transport.pause_reading()
        client.process.stdin.write(calls(*((number, tool, {}) for number, tool in enumerate(tools, 1))))
        await until(lambda: unread_bytes(client.process) > 32_000, "the answers to fill the pipe")
        client.process.stdout._transport.resume_reading()
        answers = [await client.answer(number) for number in range(1, len(tools) + 1)]
        assert [answer is None or answer["success"] for answer in answers] == [True] * len(tools)
        assert [answer is None for answer in answers] == [tool == "get_camera_image" for tool in tools]


async def test_requests_can_come_from_a_file(tmp_path):
    """The event loop cannot poll a file. This one is longer than one read."""
    requests = tmp_path / "requests"
    requests.write_bytes(b" " * 600_000 + line("initialize", HELLO, id=7))
    with requests.open() as file:
        process = await asyncio.create_subprocess_exec(
            *REINS,
            "--target",
            "none",
            stdin=file,
            stdout=asyncio.subprocess.PIPE,
            env={"REINS_HOME": tmp_path},
        )
    answer = json.loads((await process.communicate())[0])
    assert (process.returncode, answer["id"], answer["result"]["serverInfo"]["name"]) == (0, 7, "reins")
