"""Keeping a link that floods from holding up the event loop, which every robot shares."""

import asyncio

_FRAMES_A_TURN = 16


class Turns:
    """Reading frames that are already buffered never waits, so a reader must give way by itself."""

    def __init__(self) -> None:
        self._frames = 0

    async def after_frame(self) -> None:
        self._frames += 1
        if self._frames % _FRAMES_A_TURN == 0:
            await asyncio.sleep(0)
