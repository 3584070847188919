"""The chassis' TCP server."""

import asyncio
import json
import random
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from reins_mcp.sim.part import Part
from reins_mcp.sim.yunji.chassis import Chassis
from reins_mcp.sim.yunji.queries import Queries
from reins_mcp.sim.yunji.replies import Parameters, RefusedError, Reply, number

_FRAGMENT_PAUSE_SEC = 0.001
_MAX_HZ = 50
_GARBAGE = b'}]\xff\xfe not json {"type": broken}{"type": "callback", "topic": "robot_status", "results": 7}'


class Client:
    """One TCP connection. Its JSON objects are sent with no delimiter and, given `chance`, split at
    random.
    """

    def __init__(self, writer: asyncio.StreamWriter, chance: random.Random | None) -> None:
        self.writer = writer
        self.streams: dict[str, asyncio.Task[None]] = {}
        self._chance = chance
        self._waiting = bytearray()
        self._filled = asyncio.Event()
        self._sending = asyncio.create_task(self._send_waiting())

    def send(self, frame: Reply | bytes) -> None:
        """Queue a frame as JSON, or bytes as they are, without waiting."""
        self._waiting += frame if isinstance(frame, bytes) else json.dumps(frame, ensure_ascii=False).encode()
        self._filled.set()

    def close(self) -> None:
        """End the client's data streams and abort the connection. Unsent data is lost."""
        for task in (self._sending, *self.streams.values()):
            task.cancel()
        self.writer.transport.abort()

    async def _send_waiting(self) -> None:
        while await self._filled.wait():
            size = len(self._waiting)
            size = min(size, self._chance.randint(1, 2 * size)) if self._chance else size
            self.writer.write(bytes(self._waiting[:size]))
            del self._waiting[:size]
            if not self._waiting:
                self._filled.clear()
            await asyncio.sleep(_FRAGMENT_PAUSE_SEC)


class Server(Part):
    """Serves the chassis' API. One TCP read is one request, so a line ending or a second request is
    refused.
    """

    dialects = ("yunji",)

    def start(self) -> None:
        """Route the API's commands to the chassis, and its notifications to every client."""
        self._clients: list[Client] = []
        self._chassis = chassis = self.sim.part(Chassis)
        self._queries = Queries(self.sim)
        self._commands = {
            "/api/joy_control": chassis.joy_control,
            "/api/move": chassis.move,
            "/api/move/cancel": chassis.cancel,
            "/api/estop": chassis.estop,
        }
        chassis.notify = self._broadcast

    def reset(self) -> None:
        """Undo the `refuse`, `freeze` and `mishap` orders."""
        self._refusing = False
        self._frozen: dict[str, Reply | None] = {}
        self._mishaps: dict[str, str | None] = {}

    async def listen(self, port: int) -> str:
        """Serve TCP clients on loopback, and return the `yunji://` URL."""
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", port)
        return f"yunji://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return the orders that disturb or count connections, freeze a stream, or make a request fail."""
        return {
            "drop": self._drop,
            "refuse": lambda on: setattr(self, "_refusing", on),
            "garbage": lambda: self._broadcast(_GARBAGE),
            "clients": lambda: {"clients": len(self._clients)},
            "freeze": self._freeze,
            "mishap": lambda path, how: self._mishaps.update({path: how}),
        }

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._refusing:
            writer.transport.abort()
            return
        client = Client(writer, self.sim.random if self.sim.options.faults else None)
        self._clients.append(client)
        try:
            with suppress(OSError, asyncio.CancelledError):  # asyncio would log a cancelled handler.
                while data := await reader.read(65536):
                    await self._handle_request(client, data.decode(errors="replace"))
        finally:
            self._clients.remove(client)
            client.close()

    async def _handle_request(self, client: Client, request: str) -> None:
        path, _, query = request.partition("?")
        given = dict(pair.partition("=")[::2] for pair in query.split("&") if pair)
        reply = {"type": "response", "command": path, "uuid": given.pop("uuid", "")}
        self.sim.clock.catch_up()
        self.sim.journal.record(path, given)
        mishap = self._mishaps.get(path)
        try:
            if request.count("/api/") != 1 or not request.isprintable():
                raise RefusedError("INVALID_REQUEST", "Malformed request")
            if mishap == "refuse":
                raise RefusedError("UNKNOWN_ERROR")
            answer = {} if mishap == "ignore" else await self._answer(client, path, given)
            reply |= {"status": "OK", "error_message": "", **answer}
        except RefusedError as refusal:
            reply |= {"status": refusal.status, "error_message": str(refusal)}
        if mishap == "drop":
            client.close()
        elif mishap != "silent":
            client.send(reply)

    async def _answer(self, client: Client, path: str, given: Parameters) -> Reply:
        if path in self._commands:
            return self._commands[path](given)
        if path in self._queries.results:
            return {"results": self._queries.results[path](given)}
        if path == "/api/make_plan" and not self._chassis.is_old:
            return await self._queries.make_plan(given)
        topic, frequency = given.get("topic", ""), number(given.get("frequency", "2"))
        if path != "/api/request_data" or topic not in self._topics() or frequency <= 0:
            raise RefusedError("INVALID_REQUEST", "Unknown request")
        if topic in client.streams:
            client.streams[topic].cancel()
        client.streams[topic] = asyncio.create_task(self._stream(client, topic, 1 / min(frequency, _MAX_HZ)))
        return {}

    def _topics(self) -> dict[str, Callable[[], Reply]]:
        newer = {} if self._chassis.is_old else {"robot_velocity": self._chassis.velocity}
        return {"robot_status": self._chassis.status, **newer}

    async def _stream(self, client: Client, topic: str, period_sec: float) -> None:
        read = self._topics()[topic]
        while True:
            await self.sim.clock.sleep(period_sec)
            if results := self._frozen.get(topic, read()):
                client.send({"type": "callback", "topic": topic, "results": results})

    def _freeze(self, topic: str, how: str | None) -> None:
        if topic not in self._topics():
            raise ValueError(f"The topics are {', '.join(self._topics())}.")
        self._frozen.pop(topic, None)
        if how:
            self._frozen[topic] = self._topics()[topic]() if how == "repeat" else None

    def _broadcast(self, frame: Reply | bytes) -> None:
        for client in self._clients:
            client.send(frame)

    def _drop(self) -> None:
        for client in self._clients:
            client.close()
