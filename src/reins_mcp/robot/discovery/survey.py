"""One look at the graph, shared by every finder. Each question is put to the robot at most once."""

import asyncio
from collections.abc import Callable, Collection, Coroutine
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

    def of_type(self, types: Collection[str]) -> list[str]:
        return sorted(topic for topic, type_name in self.topics.items() if type_name in types)

    async def published(self, types: Collection[str]) -> list[str]:
        """The topics of these types that some node publishes. A subscriber alone also lists a topic."""
        topics = self.of_type(types)
        sides = await asyncio.gather(*map(self.endpoints, topics))
        return [topic for topic, side in zip(topics, sides, strict=True) if side.publishers]

    async def endpoints(self, topic: str) -> Endpoints:
        return await self.once(("topic", topic), lambda: self.reader.endpoints(topic))

    async def node(self, node: str) -> NodeDetails:
        return await self.once(("node", node), lambda: self.reader.node_details(node))

    async def services(self) -> list[str]:
        return await self.once("services", self.reader.services)

    async def actions(self) -> list[str]:
        return await self.once("actions", self.reader.actions)

    async def once(self, key: object, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._answers:
            task = self._answers[key] = asyncio.create_task(ask())
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        answer: T = await asyncio.shield(self._answers[key])
        return answer
