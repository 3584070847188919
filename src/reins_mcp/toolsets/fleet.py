"""All the robots of a server: one, or a fleet of named ones."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from reins_mcp.errors import InvalidArgumentError, ReinsError, SafetyRejectedError, not_found
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.audit import new_audit_path
from reins_mcp.settings.addresses import scopes_overlap
from reins_mcp.settings.sections import Settings
from reins_mcp.toolsets.host import Host

_LOOK_SEC = 2
_THREADS_A_ROBOT = 8


class Fleet:
    """Holds a `Host` for each robot by name. A single robot with no `target.name` has the empty name."""

    def __init__(self, robots: Sequence[Settings], home: Path) -> None:
        self.home = home
        self.has_names = robots[0].target.name is not None
        path = new_audit_path(home) if self.has_names else None
        self.hosts = {each.target.name or "": Host(each, home, path) for each in robots}
        self.client_has_gone = asyncio.Event()
        """Set when the only client has gone."""
        self._same_graph_as: dict[str, str] = {}
        """For each robot that was found to share its ROS graph with another, the other's name."""
        self._watching: list[asyncio.Task[None]] = []

    @property
    def robots(self) -> list[Robot]:
        """The current `Robot` of each host, in the order of the settings."""
        return [host.robot for host in self.hosts.values()]

    def start(self) -> None:
        """Connect to every robot in the background."""
        if len(self.hosts) > 1:
            # A dead robot's name lookups each hold a thread for seconds. Threads start only when needed.
            pool = ThreadPoolExecutor(_THREADS_A_ROBOT * len(self.hosts))
            asyncio.get_running_loop().set_default_executor(pool)
        for robot in self.robots:
            robot.start()
        if any(robot.settings.target.scheme in ("ros1", "ros2", "ssh") for robot in self.robots):
            self._watching = [asyncio.create_task(self._keep_looking(name)) for name in self.hosts if name]

    async def close(self) -> None:
        """Close all robots concurrently, which stops their running commands."""
        for task in self._watching:
            task.cancel()
        await asyncio.gather(*(robot.close() for robot in self.robots))

    def on_change(self, listener: Callable[[], None]) -> None:
        """Register a listener that is called whenever a robot's capabilities change."""
        for host in self.hosts.values():
            host.on_change.append(listener)

    def name_of(self, given: object) -> str:
        """Return a robot's exact name from one in any letter case. Raises if there is no such robot."""
        if not self.has_names:
            raise InvalidArgumentError("This server has one robot, which has no name.", "Leave robot out.")
        spelt = str(given).strip().lower()
        for name in self.hosts:
            if name.lower() == spelt:
                return name
        raise not_found("robot", str(given)[:100], self.hosts, "list_robots gives the names.")

    def holding(self, has: Callable[[Robot], bool]) -> str | None:
        """Return the name of the first robot for which `has(robot)` is true, or None."""
        return next((name for name, host in self.hosts.items() if has(host.robot)), None)

    async def require_distinct(self, name: str) -> None:
        """Raise SafetyRejectedError if this robot shares its ROS graph with another of the fleet.

        A write to either could then reach both.
        """
        await self._look_for_shared_graph(name)
        if twin := self._same_graph_as.get(name):
            raise SafetyRejectedError(
                f"{name} and {twin} are in one ROS graph, so a write to either can reach both.",
                "Ask the person to give each a target.namespace, or a ROS_DOMAIN_ID or master of its own, "
                "and to start Reins again.",
                rule="robots",
                value=twin,
            )

    async def _keep_looking(self, name: str) -> None:
        while True:
            await asyncio.sleep(_LOOK_SEC)
            if self.hosts[name].robot.link.connected:
                await self._look_for_shared_graph(name)

    async def _look_for_shared_graph(self, name: str) -> None:
        """Addresses need not show it, but a relay's node has a name that no other has."""
        link = self.hosts[name].robot.link
        relays = {
            other.link.own_node: other_name
            for other_name, other in zip(self.hosts, self.robots, strict=True)
            if other_name != name
            and other.link.own_node
            and scopes_overlap(other.link.target.namespace or "", link.target.namespace or "")
        }
        with suppress(ReinsError):  # A write meets the same error by itself.
            if relays:
                await link.settle()
                for node in relays.keys() & set(await (await link.reader()).all_nodes()):
                    self._same_graph_as |= {name: relays[node], relays[node]: name}
