"""The robot's TF tree, at its latest: transforms are not interpolated in time."""

import asyncio
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from reins_mcp.errors import TransformError, did_you_mean
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.feeds import Feed, Reading

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")


@dataclass(frozen=True)
class Edge:
    """The latest transform of one child frame: its pose in `parent`."""

    parent: str
    transform: Transform
    is_static: bool
    stamp: float | None
    fresh_since: float

    @property
    def age_sec(self) -> float:
        """The seconds since its stamp first arrived. Always 0 for a static transform."""
        return 0.0 if self.is_static else time.monotonic() - self.fresh_since


def frame_name(name: str) -> str:
    """A frame as tf2 spells it, without tf1's leading slash."""
    return name.lstrip("/")


class TransformTree:
    """Built from the recent messages of some feeds, and kept current while `following` them.

    A robot under a `namespace` may have it as a prefix of its frames or not. Either spelling finds them.
    """

    def __init__(self, feeds: Iterable[Feed], namespace: str | None = None) -> None:
        self._prefix = f"{frame_name(namespace)}/" if namespace else ""
        self.edges: dict[str, Edge] = {}
        """The latest transform of each frame, by the child frame's name."""
        self._feeds = list(feeds)
        self._is_own = all(feed.topic.startswith(f"/{self._prefix}") for feed in self._feeds)

    @contextmanager
    def following(self) -> Iterator["TransformTree"]:
        """Take in the feeds' recent messages, and keep the tree current inside the block."""
        with ExitStack() as stack:
            for feed in self._feeds:
                is_static = feed.topic.endswith("tf_static")

                def take(reading: Reading, is_static: bool = is_static) -> None:
                    self._take(reading, is_static)

                for reading in feed.recent:
                    take(reading)
                stack.enter_context(feed.listening(take))
            yield self

    @property
    def frames(self) -> set[str]:
        """The names of all frames in the tree, parents and children."""
        return {*self.edges, *(edge.parent for edge in self.edges.values())}

    def resolve(self, frame: str) -> str:
        """A frame's name as the tree has it. The name with the robot's prefix is preferred."""
        frame = frame_name(frame)
        if not self._prefix:
            return frame
        bare = frame.removeprefix(self._prefix)
        # In a tree that robots share, a name without the prefix may be another robot's frame.
        spellings = (self._prefix + bare, bare if self._is_own else frame)
        return next(filter(self._has, spellings), frame)

    def _has(self, frame: str) -> bool:
        return frame in self.edges or any(edge.parent == frame for edge in self.edges.values())

    def lookup(self, target: str, source: str, max_age_sec: float = math.inf) -> Transform:
        """The pose of the frame `source` in the frame `target`.

        Raises TransformError if they are not connected, or a transform between them is older than
        `max_age_sec`.
        """
        up, down = self._path(target, source)
        for child in (*up, *down):
            if (edge := self.edges[child]).age_sec > max_age_sec:
                raise TransformError(
                    f"The transform from {edge.parent} to {child} is {edge.age_sec:.1f} s old, "
                    f"over the limit of {max_age_sec:g} s."
                )
        return self._compose(down).inverse() @ self._compose(up)

    def age_sec(self, target: str, source: str) -> float:
        """The age of the oldest transform between two frames."""
        up, down = self._path(target, source)
        return max((self.edges[child].age_sec for child in (*up, *down)), default=0.0)

    async def wait(
        self, target: str, source: str, timeout_sec: float, max_age_sec: float = math.inf
    ) -> Transform:
        """Retry `lookup` for up to `timeout_sec` while transforms arrive, and then raise as it does."""
        deadline = time.monotonic() + (timeout_sec if self._feeds else 0)
        while time.monotonic() < deadline:
            with suppress(TransformError):
                return self.lookup(target, source, max_age_sec)
            await asyncio.sleep(0.02)
        return self.lookup(target, source, max_age_sec)

    def _take(self, reading: Reading, is_static: bool) -> None:
        for stamped in reading.message.get("transforms", ()):
            # tf2 too ignores a transform that is not finite or has no rotation.
            with suppress(KeyError, TypeError, ValueError, AttributeError):
                child, stamp = frame_name(stamped["child_frame_id"]), stamp_of(stamped)
                before = self.edges.get(child)
                since = before.fresh_since if before and stamp and stamp == before.stamp else reading.received
                transform = Transform.from_message(stamped["transform"])
                self.edges[child] = Edge(
                    frame_name(stamped["header"]["frame_id"]), transform, is_static, stamp, since
                )

    def _path(self, target: str, source: str) -> tuple[list[str], list[str]]:
        """The frames from the source, and from the target, up to their common ancestor."""
        up, down = self._ancestry(self.resolve(source)), self._ancestry(self.resolve(target))
        if up[-1] != down[-1]:
            raise self._unconnected(down[0], up[0])
        while up and down and up[-1] == down[-1]:
            del up[-1], down[-1]
        return up, down

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while edge := self.edges.get(chain[-1]):
            if edge.parent in chain:
                raise TransformError(f"The TF tree has a loop at {edge.parent}.")
            chain.append(edge.parent)
        return chain

    def _compose(self, chain: list[str]) -> Transform:
        pose = Transform()
        for child in chain:
            pose = self.edges[child].transform @ pose
        return pose

    def _unconnected(self, target: str, source: str) -> TransformError:
        for frame in (target, source):
            if frame not in self.frames:
                return TransformError(f"There is no frame {frame} in TF.{did_you_mean(frame, self.frames)}")
        return TransformError(f"The frames {target} and {source} are in separate TF trees.")
