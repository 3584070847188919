"""The console's requests, sent as its page sends them but without a browser."""

import json
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from websockets.asyncio.client import connect

from tests.support.browser import console_link


@asynccontextmanager
async def console(server):
    """A function that makes a request of the console, and gives its answer."""

    async def ask(op, **arguments):
        await socket.send(json.dumps({"id": 1, "op": op, **arguments}))
        while "answer" not in (frame := json.loads(await socket.recv())):
            pass
        return frame["answer"]

    link = urlsplit(await console_link(server))
    address, origin = f"ws://{link.netloc}/socket", f"http://{link.netloc}"
    async with connect(address, origin=origin, proxy=None, max_size=None, max_queue=None) as socket:
        await socket.send(f"{link.fragment} ")
        await socket.recv()
        yield ask
