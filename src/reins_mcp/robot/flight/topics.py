"""Which of a robot's topics are recorded, and how. They are taken from feeds that Reins decodes anyway."""

import math
import time
from collections.abc import Callable, Collection
from functools import partial

from reins_mcp.links.link import Link
from reins_mcp.links.session import BULKY_TYPES
from reins_mcp.links.writes import Message
from reins_mcp.messages.scan import nearest_echo
from reins_mcp.messages.stamps import stamp_of, to_seconds
from reins_mcp.messages.velocity import ACKERMANN_TYPES, VELOCITY_TYPES
from reins_mcp.recorder.channels import LOG, NEAREST, NEAREST_TYPE, channel_key
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.odometry import ODOMETRY_TYPES
from reins_mcp.settings.addresses import is_within

Keep = Callable[[float, bytes, Message], None]

_SCAN = "sensor_msgs/msg/LaserScan"
_JOINT_STATE = "sensor_msgs/msg/JointState"
_ALWAYS = frozenset(
    {
        *ODOMETRY_TYPES,
        *VELOCITY_TYPES,
        *ACKERMANN_TYPES,
        _JOINT_STATE,
        _SCAN,
        "geometry_msgs/msg/PoseWithCovarianceStamped",
        "sensor_msgs/msg/BatteryState",
    }
)
_NEVER = BULKY_TYPES | {
    "diagnostic_msgs/msg/DiagnosticArray",
    "map_msgs/msg/OccupancyGridUpdate",
    "nav_msgs/msg/Path",
    "rosgraph_msgs/msg/Clock",
    "tf2_msgs/msg/TFMessage",
    "tf/msg/tfMessage",
}
MAX_HZ, _SCAN_HZ, _LOG_HZ = 100, 10, 50
_BURST_SEC, _LOG_BURST_SEC = 0.25, 4
_MAX_PUBLISHERS = 16
_REPLAY_SEC = 2
"""For so long after subscribing, log lines from the past may arrive."""


class _Rate:
    """Passes so many messages a second, and a burst of those that a busy link has held back."""

    __slots__ = ("_burst_sec", "_due", "_period_sec")

    def __init__(self, hz: float, burst_sec: float = _BURST_SEC) -> None:
        self._period_sec, self._burst_sec, self._due = 1 / hz, burst_sec, -math.inf

    def passes(self, now: float) -> bool:
        if self._due > now:
            return False
        self._due = max(self._due, now - self._burst_sec) + self._period_sec
        return True


class RecordedTopics:
    """Passes the messages of open feeds to `keep`, at a limited rate. A scan is reduced to its nearest echo.

    `on_log_flood` is called for each log line that is left out because too many came.
    """

    def __init__(self, link: Link, keep: Keep, on_log_flood: Callable[[], None]) -> None:
        self._link, self._keep, self._on_log_flood = link, keep, on_log_flood
        self._stamped: Reading | None = None
        """The latest odometry or joint state, whose stamp tells the robot's time."""

    def tap(self, feed: Feed, wanted: Collection[str]) -> None:
        """Record a feed from now until it is dropped, if it is of a usual type or among `wanted`."""
        if feed.tap or feed.type in _NEVER:
            return
        key = channel_key(feed.topic, feed.type)
        if feed.topic == LOG:
            feed.tap = partial(self._take_line, key, _Rate(_LOG_HZ, _LOG_BURST_SEC), feed.opened)
        elif feed.type == _SCAN:
            feed.tap = partial(self._take_scan, feed.topic, _Rate(_SCAN_HZ))
        elif feed.type == _JOINT_STATE:
            feed.tap = partial(self._take_joints, key, {})
        elif feed.type in _ALWAYS or feed.topic in wanted:
            feed.tap = partial(self._take, key, _Rate(MAX_HZ))
        else:
            return
        for reading in feed.recent:
            feed.tap(reading)

    def _take(self, key: bytes, rate: _Rate, reading: Reading) -> None:
        if rate.passes(reading.received):
            self._keep(reading.received, key, reading.message)
            if "child_frame_id" in reading.message or "name" in reading.message:
                self._stamped = reading

    def _take_joints(self, key: bytes, rates: dict[str, _Rate], reading: Reading) -> None:
        """Each set of joints has a rate of its own, or a fast arm would crowd out its slow gripper."""
        first = str((reading.message.get("name") or [""])[0]) if len(rates) < _MAX_PUBLISHERS else ""
        self._take(key, rates.get(first) or rates.setdefault(first, _Rate(MAX_HZ)), reading)

    def _take_scan(self, topic: str, rate: _Rate, reading: Reading) -> None:
        if rate.passes(reading.received):
            range_m, bearing = nearest_echo(reading.message) or (None, None)
            nearest = {"range_m": range_m, "bearing_rad": bearing, "scan": topic}
            self._keep(reading.received, channel_key(NEAREST, NEAREST_TYPE), nearest)

    def _take_line(self, key: bytes, rate: _Rate, opened: float, reading: Reading) -> None:
        line, connected = reading.message, self._link.connected_since_unix or math.inf
        may_be_old = min(reading.received - opened, time.time() - connected) < _REPLAY_SEC
        age_sec = self._age_sec(line) if may_be_old else 0
        if age_sec < _REPLAY_SEC and not rate.passes(reading.received):
            self._on_log_flood()
        elif self._is_own(str(line.get("name", ""))):
            self._keep(reading.received - age_sec, key, line)

    def _is_own(self, node: str) -> bool:
        """All robots of a graph share /rosout. A node with no namespace may serve any of them."""
        name = "/" + node.replace(".", "/").lstrip("/")
        return is_within(name, self._link.target.namespace or "") or name.count("/") == 1

    def _age_sec(self, line: Message) -> float:
        """By this machine's clock or by that of the robot's sensors, whichever the stamp is nearer to."""
        stamp, clocks = to_seconds(line.get("header", line).get("stamp", {})), [time.time()]
        if self._stamped and (sensed := stamp_of(self._stamped.message)):
            clocks.append(sensed + time.monotonic() - self._stamped.received)
        return max(0, min((now - stamp for now in clocks), key=abs))
