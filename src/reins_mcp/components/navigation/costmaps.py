"""A costmap, which is published whole only once. Its changes come as patches on another topic."""

import asyncio
import dataclasses
from array import array
from contextlib import ExitStack

from reins_mcp.components.navigation.grid import GRID_TYPE, Grid, read_grid
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.robot import Robot

UPDATE_TYPE = "map_msgs/msg/OccupancyGridUpdate"
_FOLLOW_SEC = 600
_FIRST_PATCH_SEC = 1.5


class _Followed:
    """One grid, kept up to date from its full messages and its patches."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self.grid: Grid | None = None
        self.reading: Reading | None = None
        """The latest message that the grid is made of."""
        self.listening = ExitStack()
        self.expiry: asyncio.TimerHandle | None = None

    def take_whole(self, reading: Reading) -> None:
        """Replace the grid with a full OccupancyGrid."""
        self.grid, self.reading = Grid.read(reading, self._topic), reading

    def take_patch(self, reading: Reading) -> None:
        """Apply an OccupancyGridUpdate. One that does not fit the grid is ignored."""
        grid, patch = self.grid, reading.message
        x, y, width, height = (patch[key] for key in ("x", "y", "width", "height"))
        data = array("b", patch["data"]).tobytes()
        if (
            grid
            and 0 <= x <= grid.width - width
            and 0 <= y <= grid.height - height
            and len(data) == width * height
        ):
            cells = bytearray(grid.cells)
            for row in range(height):
                start = (y + row) * grid.width + x
                cells[start : start + width] = data[row * width : (row + 1) * width]
            self.grid, self.reading = dataclasses.replace(grid, cells=bytes(cells)), reading


class Costmaps:
    """Keeps costmaps up to date from their patches.

    Each stays subscribed for ten minutes after it was last read, since a patch that is missed is lost.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._followed: dict[str, _Followed] = {}

    async def read(self, topic: str) -> tuple[Grid, Reading]:
        """The grid on `topic` with any patches applied, and the latest message that went into it."""
        robot, patches = self._robot, f"{topic}_updates"
        whole = await read_grid(robot, topic)
        if (await robot.link.topics(2)).get(patches) != UPDATE_TYPE:
            return Grid.read(whole, topic), whole
        feeds = await robot.feeds.open(topic, GRID_TYPE), await robot.feeds.open(patches, UPDATE_TYPE)
        if is_new := topic not in self._followed:
            followed = _Followed(topic)
            followed.take_whole(whole)
            self._followed[topic] = followed
            for feed, take in zip(feeds, (followed.take_whole, followed.take_patch), strict=True):
                followed.listening.enter_context(feed.listening(take))
        followed = self._followed[topic]
        if followed.expiry:
            followed.expiry.cancel()
        followed.expiry = asyncio.get_running_loop().call_later(_FOLLOW_SEC, self._drop, topic)
        if is_new and "costmap" in topic:
            await feeds[1].next(_FIRST_PATCH_SEC)
        assert followed.grid
        assert followed.reading
        return followed.grid, followed.reading

    def _drop(self, topic: str) -> None:
        self._followed.pop(topic).listening.close()
