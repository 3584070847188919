"""Who the console lets in, and how the command finds it."""

import json
import socket
from urllib.parse import urlsplit

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.browser import console_link
from tests.support.client import reins

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("console-site")]


@pytest.fixture(scope="module")
async def server(tmp_path_factory):
    async with reins(None, tmp_path_factory.mktemp("site")) as running:
        yield running


def call(link, host=None, origin="own"):
    address = urlsplit(link)
    host = host or address.netloc
    return connect(
        f"ws://{host}/socket",
        sock=socket.create_connection(("127.0.0.1", address.port)),
        origin=f"http://{host}" if origin == "own" else origin,
    )


async def greet(link, greeting, **how):
    async with call(link, **how) as connection:
        await connection.send(greeting)
        return json.loads(await connection.recv())


async def test_it_listens_only_once_asked_and_only_on_loopback(server):
    def listening():
        return {c.laddr for c in server.process.net_connections() if c.status == "LISTEN"}

    (channel,) = listening()
    link = await console_link(server)
    assert listening() == {channel, ("127.0.0.1", urlsplit(link).port)}


async def test_a_link_works_once_and_its_key_again(server):
    link = await console_link(server)
    code = urlsplit(link).fragment
    key = (await greet(link, f"{code} "))["key"]
    assert await greet(link, f" {key}", host="localhost:8000") == {"key": key}
    for greeting in (f"{code} ", " ", "", f" {key[:-1]}", " é", '{"op": "stop"}'):
        with pytest.raises(ConnectionClosed, match="4401"):
            await greet(link, greeting)
    assert server.audit() == []


@pytest.mark.parametrize(
    ("how", "status"),
    [
        ({"host": "other.example"}, 421),
        ({"host": "localhost.example"}, 421),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": None}, 403),
    ],
)
async def test_another_host_or_origin_is_refused(server, how, status):
    link = await console_link(server)
    with pytest.raises(InvalidStatus, match=str(status)):
        await greet(link, f"{urlsplit(link).fragment} ", **how)


async def test_opening_it_needs_a_terminal(server):
    status, output = await server.operator("console")
    assert (status, "needs a terminal" in output, "http" in output) == (2, True, False)


async def test_a_port_in_use_is_named(server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        status, output = await server.operator("console", "--port", port, typed="")
    assert (status, f"cannot listen on port {port}" in output) == (1, True)
    assert f":{port}/#" in await console_link(server, "--port", port)


async def test_among_several_servers_it_finds_the_one_named_and_stop_reaches_all(server, tmp_path):
    first = server.process.pid
    async with reins(None, tmp_path, env={"REINS_HOME": str(server.home)}):
        _, output = await server.operator("console", "--no-browser", typed="")
        assert output.count("http://") == 2
        _, output = await server.operator("console", "--no-browser", str(first), typed="")
        assert (output.count("http://"), f"process {first}" in output) == (1, True)
        status, output = await server.operator("console", "ws://elsewhere", typed="")
        assert (status, f"none (process {first})" in output) == (2, True)
        await server.operator("stop")
    assert [entry["event"] for entry in server.audit()] == ["stop", "stop"]
