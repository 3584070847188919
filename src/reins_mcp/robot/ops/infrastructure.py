"""The nodes that Reins itself needs, and bringing them up."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import urlsplit

from reins_mcp.errors import NotReadyError, ReinsError, RobotError
from reins_mcp.links.launches import LOOPBACK, Commands, Launch
from reins_mcp.robot.ops.launching import gate_name, known_version, launcher_of
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step

Service = Literal["rosbridge_websocket", "rosapi", "robot_state_publisher"]
SERVICES: tuple[Service, ...] = ("rosbridge_websocket", "rosapi", "robot_state_publisher")
_APPEAR_SEC = 12


def is_bridged(robot: Robot) -> bool:
    """Whether the target is a ws:// or wss:// address, and so is reached through rosbridge."""
    return robot.settings.target.scheme in ("ws", "wss")


async def is_running(robot: Robot, service: Service) -> bool:
    """Whether one of the nodes in `SERVICES` is up. False too if the robot cannot be reached."""
    try:
        reader = await robot.link.reader()
    except NotReadyError:  # rosbridge answered, and rosapi did not.
        return service == "rosbridge_websocket"
    except ReinsError:
        return False
    if is_bridged(robot) and service == "rosbridge_websocket":
        return True
    await robot.link.settle()
    with suppress(NotReadyError):
        return any(node.rpartition("/")[2].startswith(service) for node in await reader.nodes())
    return False


class StartInfrastructure(Job):
    """Starts whichever of the requested nodes is not running, rosbridge first: its launch includes rosapi."""

    needs_robot = False
    timeout_sec = 120

    def __init__(self, robot: Robot, services: Sequence[Service]) -> None:
        self._robot, self._launcher = robot, launcher_of(robot)
        self._services = [service for service in SERVICES if service in services]
        self._states: dict[str, dict[str, Any]] = {}
        exposed = " rosbridge lets anyone who can reach its port command the robot."
        self.step = Step(
            summary=f"On {self._launcher.host}, start whichever of these is not running: "
            f"{', '.join(self._services)}." + (exposed if "rosbridge_websocket" in services else ""),
            category="starts of infrastructure",
            names=tuple(gate_name("infrastructure", service) for service in self._services),
            resources=frozenset({"infrastructure"}),
            moves=False,
            never_granted=True,
            while_latched=True,
        )

    async def run(self, handle: Handle) -> None:
        """Start each missing node on the robot's host. Raises RobotError if one does not appear."""
        for service in self._services:
            if await is_running(self._robot, service):
                self._states[service] = {"status": "running"}
                continue
            self._states[service] = {"status": "failed"}
            if service == "rosbridge_websocket":
                await self._require_no_bridge()
            started = await self._launcher.start(self._commands(service), known_version(self._robot))
            self._states[service] |= self._identify(service, started)
            await self._await(service, started)
            self._states[service]["status"] = "started"

    def report(self) -> dict[str, Any]:
        """Each node's status (`running`, `started` or `failed`), with the pid and log of one that was
        started.
        """
        return {"services": self._states}

    def _commands(self, service: Service) -> Commands:
        if service != "rosbridge_websocket":
            words = ["rosapi", "rosapi_node"] if service == "rosapi" else [service, service]
            return {1: ["rosrun", *words, f"__name:={service}"], 2: ["ros2", "run", *words]}
        address = urlsplit(self._robot.settings.target.url)
        arguments = [f"port:={address.port or 9090}"] if is_bridged(self._robot) else []
        if address.hostname in LOOPBACK or not is_bridged(self._robot):
            arguments.append("address:=127.0.0.1")
        return {
            1: ["roslaunch", "rosbridge_server", "rosbridge_websocket.launch", *arguments],
            2: ["ros2", "launch", "rosbridge_server", "rosbridge_websocket_launch.xml", *arguments],
        }

    def _identify(self, service: Service, started: dict[str, Any]) -> dict[str, Any]:
        found = {"pid": started["pid"], "log": started["log"]}
        if service == "rosbridge_websocket":
            launch_file = next(word for word in started["command"] if word.startswith(service))
            found["handle"] = Launch(
                self._launcher.host, "rosbridge_server", launch_file, started["pid"]
            ).handle
        return found

    async def _require_no_bridge(self) -> None:
        """A second one would take the first one's name, and on ROS 1 end it for all its other clients."""
        port = f"port:={urlsplit(self._robot.settings.target.url).port or 9090}"
        for launch in await self._launcher.running():
            ports = [word for word in launch["args"] if word.startswith("port:=")] or ["port:=9090"]
            if launch["package"] == "rosbridge_server" and port in ports:
                raise RobotError(
                    f"rosbridge is already launched as {launch['handle']}, but Reins cannot reach it.",
                    "Check the address and the firewall, or end it with kill_launch and call again.",
                )

    async def _await(self, service: Service, started: dict[str, Any]) -> None:
        deadline = time.monotonic() + _APPEAR_SEC
        while time.monotonic() < deadline:
            # Until rosapi is up too, the link is of no use.
            if await is_running(self._robot, service) and (
                service != SERVICES[0] or self._robot.link.connected
            ):
                return
            await asyncio.sleep(0.3)
        if not await is_running(self._robot, service):
            raise RobotError(
                f"{service} was started, but did not appear within {_APPEAR_SEC} s.",
                f"Its log is {started['log']} on {self._launcher.host}.",
            )
