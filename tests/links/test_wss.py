"""rosbridge behind a proxy that adds TLS and asks for a header."""

import asyncio
import contextlib
import ssl
from urllib.parse import urlsplit

from tests.support.client import reins
from tests.support.robots import until_moving, until_stopped
from tests.support.sim import sim_robot
from tests.support.tls import certificate


async def pump(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()


@contextlib.asynccontextmanager
async def proxy(rig, pem):
    async def forward(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if b"Authorization: Bearer for-tests\r\n" not in head:
            writer.close()
            return
        answers, requests = await asyncio.open_connection("127.0.0.1", urlsplit(rig.target["url"]).port)
        requests.write(head)
        await asyncio.gather(pump(reader, requests), pump(answers, writer))

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(pem)
    with contextlib.closing(await asyncio.start_server(forward, "127.0.0.1", 0, ssl=context)) as listener:
        yield f"wss://127.0.0.1:{listener.sockets[0].getsockname()[1]}"


async def test_the_certificate_is_checked_and_the_guard_gets_through_too(tmp_path):
    pem = certificate(tmp_path)
    async with sim_robot("ros2", tmp_path) as rig, proxy(rig, pem) as url:
        target = {"url": url, "headers": {"Authorization": "Bearer for-tests"}}
        async with reins(rig, tmp_path / "doubting", target=target) as server:
            assert "certificate" in (await server.fails("ROBOT_UNREACHABLE", "get_state"))["error"].lower()
        async with reins(rig, tmp_path / "trusting", target={**target, "ca_file": str(pem)}) as server:
            await server.ok("move", direction="rotate_left", angle_deg=1000, speed_rps=0.3, wait_sec=0)
            await until_moving(rig)
            server.process.kill()
            await until_stopped(rig)
