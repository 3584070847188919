"""Sending frames on a client's socket."""

from websockets.asyncio.server import ServerConnection, broadcast

from reins_mcp.sim.bridge.encoding import to_json
from reins_mcp.sim.ros.payloads import Message

_MAX_UNSENT_BYTES = 2**24


class Connection:
    """The sending half of a `Client`."""

    def __init__(self, socket: ServerConnection, faults: bool) -> None:
        self.socket, self._faults = socket, faults
        self.fragment_size: int | None = None

    @property
    def stalled(self) -> bool:
        """Whether more than 16 MiB are waiting to be sent, because the client reads too slowly."""
        return bool(self.socket.transport.get_write_buffer_size() > _MAX_UNSENT_BYTES)

    def write(self, data: str | bytes) -> None:
        """Send one WebSocket message as it is, without waiting. A closed socket is ignored."""
        broadcast([self.socket], data)

    def send(self, frame: Message) -> None:
        """Send a frame as JSON, in fragments if it is longer than the client's `fragment_size`."""
        text, size = to_json(frame), self.fragment_size
        if not size or len(text) <= size:
            self.write(text)
            return
        pieces = [text[start : start + size] for start in range(0, len(text), size)]
        # Upstream's count is not a whole number.
        total = len(text) / size + 1 if self._faults else len(pieces)
        for number, piece in enumerate(pieces):
            fragment = {"op": "fragment", "id": frame.get("id", 0), "data": piece, "num": number}
            self.write(to_json({**fragment, "total": total}))
