"""Finding the running servers, and putting a request to each over its operator's channel."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import NotFoundError
from reins_mcp.settings.home import home_folder


@dataclass(frozen=True)
class RunningServer:
    """A server of this user, as its file in `REINS_HOME/servers` describes it."""

    pid: int
    port: int
    secret: str

    def ask(self, request: dict[str, Any], timeout_sec: float = 5) -> dict[str, Any] | None:
        """The server's answer, or None if it is gone: a killed server leaves its file behind."""
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout_sec) as connection:
                connection.sendall(json.dumps({**request, "secret": self.secret}).encode() + b"\n")
                with connection.makefile("rb") as lines:
                    answer: dict[str, Any] = json.loads(lines.readline())
                    return answer
        except TimeoutError:
            error = f"The server with process id {self.pid} gave no answer in {timeout_sec:g} s."
            return {"success": False, "target": "?", "error": error, "remediation": "It may be frozen."}
        except (OSError, ValueError):
            return None


def ask_all(request: dict[str, Any], timeout_sec: float = 5) -> list[tuple[RunningServer, dict[str, Any]]]:
    """Ask every server at once, so that a frozen one delays no other. Raises if none is running."""
    servers = []
    for server_file in sorted((home_folder() / "servers").glob("*.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            content = json.loads(server_file.read_bytes())
            servers.append(RunningServer(content["pid"], content["port"], content["secret"]))
    with ThreadPoolExecutor(max(1, len(servers))) as pool:
        answers = list(pool.map(lambda server: server.ask(request, timeout_sec), servers))
    answered = [(server, answer) for server, answer in zip(servers, answers, strict=True) if answer]
    if not answered:
        raise NotFoundError(
            f"No Reins server is running with the home {home_folder()}.",
            "If it was started with another REINS_HOME, set that here too. "
            "To stop a robot without a server: reins-mcp call stop --target T",
        )
    return answered
