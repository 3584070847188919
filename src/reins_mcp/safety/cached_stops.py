"""Asking a plug-in's component for its stops beforehand, so that sending them runs none of its code."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar, get_args

from reins_mcp.errors import RobotError
from reins_mcp.safety.actuator import Actuator, CachedStop, Occasion
from reins_mcp.safety.stop import Stop

T = TypeVar("T")

ANSWER_SEC = 3.0

_asking: dict[tuple[type, str], threading.Thread] = {}
"""The threads that have not returned. A component that hangs is not given a second one."""


async def cache_stops(component: Actuator, before: Actuator | None) -> None:
    """Ask a plug-in's component for its stops, in a thread, and store them in its `cached_stops`.

    If it raises or hangs, the fault is stored, with the writes of `before`, its instance in the last survey.
    """

    def ask() -> dict[Occasion, CachedStop]:
        stops = {occasion: Stop(component, occasion=occasion) for occasion in get_args(Occasion)}
        return {occasion: CachedStop(stop.writes, stop.refusals) for occasion, stop in stops.items()}

    key = (type(component), component.name)
    try:
        fixed = await asyncio.wait_for(_in_thread(key, ask), ANSWER_SEC)
    except TimeoutError:
        fault = RobotError(
            f"The plug-in of the {component.name} did not return its stop commands within {ANSWER_SEC:g} s.",
            "Ask the person to fix or remove that plug-in.",
        )
        fixed = dict.fromkeys(get_args(Occasion), CachedStop((), (fault,)))
    for occasion, earlier in ((before and before.cached_stops) or {}).items():
        if fixed[occasion].refusals:
            fixed[occasion] = CachedStop(fixed[occasion].writes or earlier.writes, fixed[occasion].refusals)
    component.cached_stops = fixed


async def _in_thread(key: tuple[type, str], function: Callable[[], T]) -> T:
    """Run a function in a daemon thread of its own.

    A function that never returns would use up the event loop's pool, and keep Python from exiting.
    """
    while key in _asking and _asking[key].is_alive():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    answer: Future[T] = Future()
    answer.set_running_or_notify_cancel()
    _asking[key] = threading.Thread(target=lambda: answer.set_result(function()), daemon=True)
    _asking[key].start()
    return await asyncio.wrap_future(answer)
