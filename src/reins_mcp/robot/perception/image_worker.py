"""A worker for pictures, apart from the robot's shared one, where a long plan or analysis may be ahead."""

import asyncio
from typing import Any

from reins_mcp.errors import BusyError
from reins_mcp.robot.robot import Robot
from reins_mcp.worker import Worker

_MAX_WAITING = 64


class ImageWorker:
    """Runs functions of `reins_mcp.vision`. A caller that is cancelled leaves the worker alive and warm."""

    def __init__(self, robot: Robot) -> None:
        self._worker = Worker()
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, function: str, *args: Any) -> asyncio.Task[Any]:
        """Queue a call of `"module:function"` in `reins_mcp.vision`, and return its task."""
        if len(self._tasks) >= _MAX_WAITING:
            raise BusyError(
                f"{_MAX_WAITING} pictures are already waiting.", "Wait, and ask for one at a time."
            )
        task = asyncio.create_task(self._worker.run(f"reins_mcp.vision.{function}", *args))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def run(self, function: str, *args: Any) -> Any:
        """Call a function as `start` does, and wait for it. Cancelling the wait leaves the call running."""
        return await asyncio.shield(self.start(function, *args))

    async def close(self) -> None:
        """Cancel all calls, and end the worker process."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._worker.close()
