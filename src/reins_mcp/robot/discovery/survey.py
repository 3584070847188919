"""One look at the graph, shared by every finder. Each question is put to the robot at most once."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Sequence
from typing import Any, TypeVar

from reins_mcp.links.session import Endpoints, NodeDetails, Reader
from reins_mcp.settings.sections import Settings

T = TypeVar("T")


class Survey:
    def __init__(self, reader: Reader, topics: dict[str, str], settings: Settings) -> None:
        self.reader = reader
        self.topics = topics
        self.settings = settings
        self._answers: dict[object, asyncio.Task[Any]] = {}
        self._batches: dict[str, asyncio.Task[dict[str, Endpoints]]] = {}

    def of_type(self, types: Collection[str]) -> list[str]:
        return sorted(topic for topic, type_name in self.topics.items() if type_name in types)

    async def published(self, types: Collection[str]) -> list[str]:
        """The topics of these types that some node publishes. A subscriber alone also lists a topic."""
        sides = await self.endpoints_of(self.of_type(types))
        return [topic for topic, side in sides.items() if side.publishers]

    async def endpoints(self, topic: str) -> Endpoints:
        return (await self.endpoints_of([topic]))[topic]

    async def endpoints_of(self, topics: Sequence[str]) -> dict[str, Endpoints]:
        """Those that are not yet known are asked for together."""

        async def ask() -> dict[str, Endpoints]:
            return dict(zip(new, await self.reader.endpoints_of(new), strict=True))

        if new := [topic for topic in topics if topic not in self._batches]:
            self._batches |= dict.fromkeys(new, _start(ask()))
        for batch in {self._batches[topic] for topic in topics}:
            await asyncio.shield(batch)
        return {topic: self._batches[topic].result()[topic] for topic in topics}

    async def node(self, node: str) -> NodeDetails:
        return await self.once(("node", node), lambda: self.reader.node_details(node))

    async def services(self) -> list[str]:
        return await self.once("services", self.reader.services)

    async def actions(self) -> list[str]:
        return await self.once("actions", self.reader.actions)

    async def once(self, key: object, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._answers:
            self._answers[key] = _start(ask())
        answer: T = await asyncio.shield(self._answers[key])
        return answer


def _start(question: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(question)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task
