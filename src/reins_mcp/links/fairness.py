"""Keeping a link that floods from holding up the event loop, which every robot shares."""

import asyncio

_FRAMES_A_TURN = 16


class LoopYielder:
    """Makes a reading loop yield to other tasks, which it would never do while frames are buffered."""

    def __init__(self) -> None:
        self._frames = 0

    async def after_frame(self) -> None:
        """Count one frame, and yield to the event loop after every 16th."""
        self._frames += 1
        if self._frames % _FRAMES_A_TURN == 0:
            await asyncio.sleep(0)
