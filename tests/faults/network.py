"""A network between Reins and a robot on loopback, which can be cut, go silent or become thin."""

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
        self._bytes_per_sec = None
        self._line = asyncio.Lock()
        self.bytes_from_robot = 0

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

    def thin(self, bytes_per_sec):
        """All connections share this rate, in both directions, as on Wi-Fi."""
        self._bytes_per_sec = bytes_per_sec

    def mend(self):
        self._is_cut, self._bytes_per_sec = False, None
        self._flowing.set()

    async def _serve(self, reader, writer):
        if self._is_cut:
            return writer.transport.abort()
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._robot_port)
        self._open |= {writer, far_writer}
        await asyncio.gather(
            self._carry(reader, far_writer), self._carry(far_reader, writer, is_from_robot=True)
        )
        return None

    async def _carry(self, reader, writer, is_from_robot=False):
        with suppress(OSError):
            while data := await reader.read(min(2**16, (self._bytes_per_sec or 2**30) // 20)):
                await self._flowing.wait()
                if self._bytes_per_sec:
                    async with self._line:
                        await asyncio.sleep(min(0.05, len(data) / (self._bytes_per_sec or 2**30)))
                self.bytes_from_robot += len(data) * is_from_robot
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
