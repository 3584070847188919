"""The order in which calls are let through, on their own and over HTTP."""

import asyncio
import itertools

from reins_mcp.server.admission import Admission
from reins_mcp.server.http import _stops_first
from reins_mcp.toolsets.catalogue import Catalogue
from tests.support.pipes import calls


async def test_one_call_passes_in_each_pass_of_the_event_loop():
    admission, passes, loop = Admission(Catalogue()), [0], asyncio.get_running_loop()

    async def count_passes():
        while True:
            passes[0] += 1
            await asyncio.sleep(0)

    async def pass_of_turn():
        await admission.turn()
        return passes[0]

    counting = loop.create_task(count_passes())
    seen = await asyncio.gather(*(pass_of_turn() for _ in range(20)))
    counting.cancel()
    assert all(earlier < later for earlier, later in itertools.pairwise(seen))


async def test_a_cancelled_call_does_not_keep_its_turn():
    admission = Admission(Catalogue())
    admission.hold()
    held = asyncio.create_task(admission.turn())
    await asyncio.sleep(0)
    assert held.cancel()
    await asyncio.wait_for(admission.turn(), 10)
    assert admission.held_sec < 0.01


async def test_over_http_a_stop_overtakes_the_calls_that_came_before_it():
    served = []

    async def server(scope, receive, send):
        served.append((await receive())["body"])

    async def post(body):
        async def receive():
            return {"type": "http.request", "body": body}

        await app({"type": "http", "method": "POST"}, receive, None)

    app = _stops_first(server, Admission(Catalogue()))
    reads, stop = [calls((number, "get_state", {})) for number in range(300)], calls((300, "stop", {}))
    await asyncio.gather(*map(post, [*reads, stop]))
    assert served == [reads[0], stop, *reads[1:]]
