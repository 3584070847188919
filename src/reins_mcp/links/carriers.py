"""Choosing the carrier (rosbridge, relay or Yunji) from a target's URL, and opening a session over it."""

import asyncio
import subprocess
import sys
import threading

from reins_mcp.errors import UnreachableError
from reins_mcp.links.children import start_detached
from reins_mcp.links.session import Session
from reins_mcp.settings.sections import Target


class Carrier:
    """Opens sessions to one target. For the built-in simulator, it also keeps that running."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._simulator: subprocess.Popen[bytes] | None = None
        self._simulator_url = ""

    async def open(self) -> Session:
        """Open a new session, starting the built-in simulator first if that is the target."""
        target = self._target
        url = await self._run_simulator() if target.is_simulator else target.url
        if url.startswith(("ws:", "wss:")):
            from reins_mcp.links.rosbridge.session import open_rosbridge
            from reins_mcp.links.rosbridge.socket import Address

            address = Address(url, target.label, target.headers, target.ca_file)
            return await open_rosbridge(
                address, None if target.is_simulator else target.env.get("ROS_MASTER_URI")
            )
        if url.startswith("yunji:"):
            from reins_mcp.links.yunji.session import open_yunji

            return await open_yunji(url)
        from reins_mcp.links.relay import open_relay

        return await open_relay(target)

    def close(self) -> None:
        """End the built-in simulator, if one was started. Open sessions are not closed."""
        if self._simulator:
            # It exits once its input ends.
            threading.Thread(target=self._simulator.communicate, daemon=True).start()
            self._simulator = None

    async def _run_simulator(self) -> str:
        if self._simulator is None or self._simulator.poll() is not None:
            dialect = self._target.url.partition(":")[2] or "ros2"
            program = [sys.executable, "-P", "-m", "reins_mcp.sim"]
            options = [
                "--as",
                dialect,
                "--port",
                "0",
                "--namespace",
                self._target.namespace or "",
                "--control",
            ]
            self._simulator = start_detached([*program, *options])
            assert self._simulator.stdout
            self._simulator_url = (await asyncio.to_thread(self._simulator.stdout.readline)).decode().strip()
        if not self._simulator_url:
            raise UnreachableError("The simulator did not start.", "Run `reins-mcp sim` to see why.")
        return self._simulator_url
