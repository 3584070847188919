"""rosout and diagnostics, kept from the first time that they are asked for."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from reins_mcp.links.writes import Message
from reins_mcp.messages.stamps import to_seconds
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.robot import Robot

LEVELS = ("debug", "info", "warn", "error", "fatal")
_DIAGNOSTIC_LEVELS = ("ok", "warn", "error", "stale")
_DIAGNOSTIC_RANKS = {"ok": "info", "stale": "error"}
_DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
_KEPT = 2000
# Diagnostics come once a second.
_FIRST_WAIT_SEC = 1.3


class RecentLogs:
    """Keeps the latest lines of /rosout and the latest diagnostics, from the first call of `follow`."""

    def __init__(self, robot: Robot) -> None:
        self.since = time.monotonic()
        self.topics: dict[str, float] = {}
        """When each topic was first subscribed to, by the monotonic clock."""
        self._robot = robot
        self._listening = ExitStack()
        self._lines: dict[tuple[str, str, str], dict[str, Any]] = {}
        self._diagnostics: dict[tuple[str, str], tuple[Message, Reading]] = {}

    async def close(self) -> None:
        """Stop listening to the log and diagnostics topics."""
        self._listening.close()

    async def follow(self) -> None:
        """Subscribe to /rosout and the diagnostics topics that exist now, and wait briefly on a new one."""
        await self._robot.link.settle()
        for topic, type_name in (await self._robot.link.topics()).items():
            if topic == "/rosout":
                await self._listen(topic, type_name, self._take_line)
            elif type_name == _DIAGNOSTICS and topic.endswith("/diagnostics"):
                await self._listen(topic, type_name, self._take_diagnostics)
        await asyncio.sleep(max(self.topics.values(), default=0) + _FIRST_WAIT_SEC - time.monotonic())

    def lines(self, level: str, node: str, text: str) -> list[dict[str, Any]]:
        """The log lines at `level` or above, newest first. A repeated line is given once, with its `count`.

        `node` and `text` filter by substring. `text` must be in lower case.
        """
        wanted = (
            line
            for line in self._lines.values()
            if _reaches(line["level"], level)
            and _is_of(line["node"], node)
            and text in line["message"].lower()
        )
        return sorted(wanted, key=lambda line: -line["stamp"])

    def diagnostics(self, level: str, node: str, text: str) -> list[dict[str, Any]]:
        """The latest status of each diagnostic, filtered as in `lines`. One that is OK has no `values`.

        The order is stale, error, warn, ok.
        """
        found = []
        for status, reading in self._diagnostics.values():
            name = dict(enumerate(_DIAGNOSTIC_LEVELS)).get(status["level"], "error")
            words = f"{status['name']} {status['message']}".lower()
            if (
                _reaches(_DIAGNOSTIC_RANKS.get(name, name), level)
                and _is_of(status["name"], node)
                and text in words
            ):
                values = {"values": {v["key"]: v["value"] for v in status["values"]}} if name != "ok" else {}
                age = {"data_age_sec": round(time.monotonic() - reading.received, 1)}
                found.append(
                    {"name": status["name"], "level": name, "message": status["message"], **values, **age}
                )
        return sorted(found, key=lambda entry: -_DIAGNOSTIC_LEVELS.index(entry["level"]))

    async def _listen(self, topic: str, type_name: str, take: Callable[[Reading], None]) -> None:
        feed = await self._robot.feeds.open(topic, type_name)
        if topic not in self.topics:
            self.topics[topic] = time.monotonic()
            for reading in feed.recent:
                take(reading)
            self._listening.enter_context(feed.listening(take))

    def _take_line(self, reading: Reading) -> None:
        entry = reading.message
        # ROS 1 numbers its levels by bits and ROS 2 by tens, and there a logger's name has dots.
        is_ros1 = "header" in entry
        rank = entry["level"].bit_length() - 1 if is_ros1 else entry["level"] // 10 - 1
        node = entry["name"] if is_ros1 else "/" + entry["name"].replace(".", "/")
        stamp = to_seconds(entry.get("header", entry)["stamp"])
        key = (node, LEVELS[min(max(rank, 0), len(LEVELS) - 1)], entry["msg"][:1000])
        before = self._lines.pop(key, {"count": 0, "stamp": None})
        # A latched line comes again with each new subscription.
        count = before["count"] + (stamp != before["stamp"])
        self._lines[key] = {"node": node, "level": key[1], "message": key[2], "stamp": stamp, "count": count}
        if len(self._lines) > _KEPT:
            del self._lines[next(iter(self._lines))]

    def _take_diagnostics(self, reading: Reading) -> None:
        for status in reading.message["status"]:
            self._diagnostics[status["name"], status["hardware_id"]] = (status, reading)
        while len(self._diagnostics) > _KEPT:
            del self._diagnostics[next(iter(self._diagnostics))]


def _reaches(level: str, least: str) -> bool:
    return LEVELS.index(level) >= LEVELS.index(least)


def _is_of(name: str, node: str) -> bool:
    return node.strip("/").lower() in name.lower()
