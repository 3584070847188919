"""A network between Reins and a robot on loopback, which can be cut or go silent."""

import asyncio
from contextlib import asynccontextmanager, suppress


class Network:
    def __init__(self, robot_port):
        self.url = None
        self._robot_port = robot_port
        self._is_cut = False
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._open = set()
        self._forgotten = set()

    def cut(self):
        """Reset every connection, and each new one."""
        self._is_cut = True
        for writer in self._open:
            writer.transport.abort()

    def silence(self, *, forget):
        """Hold everything back, with no word to either end. A forgotten connection never speaks again."""
        self._flowing.clear()
        if forget:
            self._forgotten |= self._open

    def mend(self):
        self._is_cut = False
        self._flowing.set()

    async def _serve(self, reader, writer):
        if self._is_cut:
            return writer.transport.abort()
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._robot_port)
        self._open |= {writer, far_writer}
        await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))
        return None

    async def _carry(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                await self._flowing.wait()
                if writer not in self._forgotten:
                    writer.write(data)
                    await writer.drain()
        await self._flowing.wait()
        if writer not in self._forgotten:
            writer.close()


@asynccontextmanager
async def network_to(rig):
    network = Network(int(rig.target["url"].rpartition(":")[2]))
    server = await asyncio.start_server(network._serve, "127.0.0.1", 0)
    network.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        yield network
    finally:
        server.close()
        network.cut()
        network.mend()
