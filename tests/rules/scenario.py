"""A scripted test on a robot in memory, in virtual time. It can bring about an order of events exactly."""

import asyncio
import copy
import inspect
import random

from tests.rules import virtual_time
from tests.rules.carrier import Network
from tests.rules.graph import Graph
from tests.rules.record import Record
from tests.rules.servers import Server, in_process
from tests.rules.stand_ins.site import Site
from tests.rules.stand_ins.unmeasured import Settings


def scenario(*parts, sites=None, servers=("server",), scheme="ssh", ros_version=2, mode="sim", **settings):
    """Makes a test of a coroutine, which gets `graph`, the servers by their names, and its fixtures.

    A part is a stand-in's class, or any function of a site. `sites` has those of other namespaces.
    """

    def decorate(script):
        async def run(home, fixtures):
            given = copy.deepcopy(settings)
            # An arm's quarantine lasts as long as the process, and goes by the target's address.
            given["target"] = {"url": f"{scheme}://robot-{abs(hash(home))}.invalid"}
            given["safety"] = {"bounds": {}, "max_commands_per_sec": 1000, **given.get("safety", {})}
            given["arm"] = {"execution_enabled": True, **given.get("arm", {})}
            graph = Graph(ros_version, Record(given, dict.fromkeys(servers, mode)))
            for space, makers in (sites or {"": parts}).items():
                site = Site(graph, space, random.Random(0))
                for make in makers:
                    make(site)
                site.finish(Settings(site))
            graph.tick()
            graph.networks = {name: Network(graph, name, 0) for name in servers}
            with in_process(graph.networks):
                started = {name: Server(name, graph.record, home) for name in servers}
                await asyncio.sleep(0.1)
                await script(graph=graph, **started, **fixtures)

        def test(home, **fixtures):
            virtual_time.run(run(home, fixtures))

        names = ["home", *(n for n in inspect.signature(script).parameters if n not in ("graph", *servers))]
        test.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
        )
        return test

    return decorate


def commands(graph, name=None):
    """The messages that the robot received, stops left out."""
    writes = graph.record.received
    return [write.message for write in writes if write.path == "command" and name in (None, write.name)]


def last(graph, name):
    return [write.message for write in graph.record.received if write.name == name][-1]


async def once_commanded(graph, action, *arguments):
    """Do something as soon as the robot receives its next command."""
    before = len(commands(graph))
    while len(commands(graph)) == before:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    action(*arguments)


async def during(graph, calling, action, *arguments):
    """The answer to a call, during whose motion something happens."""
    answer, _ = await asyncio.gather(calling, asyncio.wait_for(once_commanded(graph, action, *arguments), 60))
    return answer
