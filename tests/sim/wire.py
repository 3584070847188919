"""A bare rosbridge client, so that the simulator is tested without Reins' own."""

import asyncio
import contextlib
import itertools
import json

from websockets.asyncio.client import connect

from tests.support.waiting import until


class Wire:
    def __init__(self, socket):
        self.socket, self.frames, self._ids = socket, [], itertools.count()

    async def send(self, op, **keys):
        await self.socket.send(json.dumps({"op": op, **keys}))

    async def ask(self, op, answer, **keys):
        number = next(self._ids)
        await self.send(op, id=number, **keys)
        found = await until(
            lambda: [f for f in self.frames if (f["op"], f.get("id")) == (answer, number)], answer
        )
        return found[0]

    async def call(self, service, **args):
        return (await self.ask("call_service", "service_response", service=service, args=args))["values"]

    def messages(self, topic):
        return [frame["msg"] for frame in self.frames if frame.get("topic") == topic]

    async def take(self, topic, count=1):
        """The first messages after subscribing."""
        known = len(self.messages(topic))
        await self.send("subscribe", topic=topic)
        await until(lambda: len(self.messages(topic)) >= known + count, topic)
        await self.send("unsubscribe", topic=topic)
        await self.call("/rosapi/get_time")
        return self.messages(topic)[known : known + count]

    async def publish(self, topic, message):
        await self.send("advertise", topic=topic)
        await self.call("/rosapi/get_time")
        await asyncio.sleep(0.06)
        await self.send("publish", topic=topic, msg=message)
        await self.call("/rosapi/get_time")


@contextlib.asynccontextmanager
async def wire(robot):
    async def read():
        async for text in socket:
            client.frames.append(json.loads(text))

    async with connect(robot.target["url"], max_size=None) as socket:
        client = Wire(socket)
        reader = asyncio.create_task(read())
        try:
            yield client
        finally:
            reader.cancel()
            await asyncio.gather(reader, return_exceptions=True)
