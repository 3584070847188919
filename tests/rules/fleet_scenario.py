"""A scripted test on a fleet in memory, in virtual time. Each robot has a graph of its own."""

import asyncio
import inspect
import random
from dataclasses import dataclass

import yaml

from reins_mcp.server.operator import handle_request
from reins_mcp.settings.loading import load_robots
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.fleet import Fleet
from reins_mcp.toolsets.routing import Router
from tests.rules import virtual_time
from tests.rules.carrier import Network
from tests.rules.graph import Graph
from tests.rules.record import Record
from tests.rules.servers import in_process
from tests.rules.stand_ins.site import Site
from tests.rules.stand_ins.vehicles import Base, Navigation


@dataclass
class Served:
    fleet: Fleet
    graphs: dict

    async def call(self, tool, /, access=None, **arguments):
        return (await Router(self.fleet, Catalogue()).call(tool, arguments, access=access)).data

    async def ok(self, tool, /, **arguments):
        answer = await self.call(tool, **arguments)
        assert answer["success"], answer
        return answer

    async def fails(self, code, words, tool, /, **arguments):
        answer = await self.call(tool, **arguments)
        assert (answer["success"], answer.get("error_code")) == (False, code), answer
        assert words in answer["error"], answer
        return answer

    async def operate(self, op, **request):
        return await handle_request(self.fleet, {"op": op, **request}, "the operator")

    def base(self, name):
        return self.graphs[name].bases[name]

    def network(self, name):
        return self.graphs[name].networks[name]


def fleet_scenario(shared=None, *, prefixed=(), **entries):
    """Makes a test of a coroutine, which gets `server` and its fixtures. Every robot is a localized base.

    The entries are those of `robots:`. All that have a namespace are in one graph, and those that are
    `prefixed` have it in the names of their frames.
    """

    def decorate(script):
        async def run(home, fixtures):
            graphs, robots, common = {}, {}, _graph()
            for name, entry in entries.items():
                space = entry.get("target", {}).get("namespace", "")
                graph = graphs[name] = common if space else _graph()
                site = Site(graph, space, random.Random(0))
                site.prefix = f"{name}/" * (name in prefixed)
                graph.bases[name] = Navigation(site, Base(site, has_scan=True))._base
                graph.networks[name] = Network(graph, name, 0)
                target = {"url": f"ssh://{'graph' if space else name}.invalid", "env": {"SERVER": name}}
                robots[name] = {**entry, "target": target | entry.get("target", {})}
            for graph in {id(each): each for each in graphs.values()}.values():
                graph.tick()
            sections = {"target": {"mode": "sim"}, "safety": {"max_commands_per_sec": 1000}, **(shared or {})}
            (file := home.with_name("fleet.yaml")).write_text(
                yaml.safe_dump({**sections, "robots": robots}, sort_keys=False)
            )
            with in_process({name: graph.networks[name] for name, graph in graphs.items()}):
                fleet = Fleet(load_robots({}, str(file)), home)
                fleet.start()
                await asyncio.sleep(0.1)
                await script(server=Served(fleet, graphs), **fixtures)

        def test(home, **fixtures):
            virtual_time.run(run(home, fixtures))

        names = ["home", *(name for name in inspect.signature(script).parameters if name != "server")]
        test.__signature__ = inspect.Signature(
            [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY) for n in names]
        )
        return test

    return decorate


def _graph():
    graph = Graph(2, Record({"target": {"url": "ssh://"}, "safety": {}}, {}))
    graph.bases, graph.networks = {}, {}
    return graph
