"""One random robot, and what an agent, a person and a bad network do to it."""

import asyncio
import copy
import itertools
import logging
import math
import random as random_module
import tempfile
import time
from pathlib import Path

from tests.rules import virtual_time
from tests.rules.arguments import Arguments
from tests.rules.carrier import Network
from tests.rules.errand_arguments import ErrandArguments
from tests.rules.judge.history import RECOVERY_SEC
from tests.rules.messages import stand_in
from tests.rules.servers import Server, in_process
from tests.rules.stand_ins.assembly import assemble, assemble_for_errands

FIRST_ERRAND = 1_000_000
"""From this seed on, a robot can dock and pick, and is given missions."""
_STEPS = 40
_STREAMED = ("twist", "ackermann", "joint", "gimbal", "bounded")
_WITHOUT_WAITING = ("set_param", "set_dynamic_param", "switch_controller", "_object", "set_node_state")
# An arm's quarantine lasts as long as the process, and goes by the target's address.
_hosts = (f"robot-{number}.invalid" for number in itertools.count())


def unused_host():
    return next(_hosts)


def play(seed):
    """The record of the episode with this seed, and the exceptions that nobody handled."""
    return play_script(seed, lambda random, home: _play(random, home, seed >= FIRST_ERRAND))


def play_script(seed, script):
    """What a coroutine function of a random generator and a state folder gives, and those exceptions."""

    async def playing(home):
        asyncio.get_running_loop().set_exception_handler(errors.hear_loop)
        return await script(random_module.Random(seed), home)

    errors = _Errors()
    logger = logging.getLogger("reins_mcp")
    logger.addHandler(errors)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with tempfile.TemporaryDirectory(prefix="reins-rules-") as home:
            return virtual_time.run(playing(Path(home))), errors.texts
    finally:
        logger.setLevel(level)
        logger.removeHandler(errors)


class _Errors(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.texts = []

    def emit(self, entry):
        if entry.exc_info:
            self.texts.append(self.format(entry))

    def hear_loop(self, loop, context):
        logging.getLogger("reins_mcp").error(context["message"], exc_info=context.get("exception"))


async def _play(random, home, has_errands):
    graph = (assemble_for_errands if has_errands else assemble)(random, unused_host())
    latency_sec = random.choice([0, 0, 0.004])
    networks = {name: Network(graph, name, latency_sec) for name in graph.record.modes}
    graph.tick()
    with in_process(networks):
        servers = [Server(name, graph.record, home) for name in networks]
        await Episode(random, graph, networks, servers, ErrandArguments if has_errands else Arguments).run()
        for server in servers:
            await server.host.robot.close()
    return graph.record


class Episode:
    def __init__(self, random, graph, networks, servers, arguments):
        self.random, self.graph, self.networks, self.servers = random, graph, networks, servers
        self.arguments = arguments(random, graph)
        self.tokens = []
        """Every call that was given a token, as its server, tool, arguments and token."""
        self.running = []
        """The server and the id of each command that was left running."""
        self.is_latched = False

    async def run(self):
        for server in self.servers:
            self.arguments.components = (await server.call("get_capabilities", {})).get("components", [])
        steps, weights = zip(
            (self.write, 74),
            (self.use_old_token, 7),
            (self.stop, 4),
            (self.lock, 1.5),
            (self.fault, 6),
            (self.cancel, 2),
            (self.change_mode, 1),
            (self.revoke, 0.5),
            (self.pause, 2),
            strict=True,
        )
        for _ in range(_STEPS):
            is_releasing = self.is_latched and self.random.random() < 0.5
            step = self.release if is_releasing else self.random.choices(steps, weights)[0]
            await step(self.random.choice(self.servers))
        await self._wind_down()

    async def _wind_down(self):
        """Let every command end, and give an owed stop its time after the last fault."""
        for server, command_id in self.running:
            await server.call("get_command_status", {"command_id": command_id, "wait_sec": 600})
        record = self.graph.record
        recovered = [f.ended + RECOVERY_SEC[f.kind] for f in record.faults if f.kind in RECOVERY_SEC]
        await asyncio.sleep(max([*recovered, time.monotonic()]) - time.monotonic() + 0.7)
        record.ended = time.monotonic()

    # The agent's writes

    async def write(self, server):
        random, (tool, arguments) = self.random, self.arguments.draw()
        if tool == "execute_motion_plan":
            plan = await server.call("plan_to_joint_goal", arguments)
            arguments = {"plan_id": plan.get("plan_id", "none")}
        if tool in ("pick", "place", "attach_object"):
            await self._seek(server, "apply_collision_object", self.arguments.apply_collision_object())
        if tool == "place":
            await self._seek(server, "pick", self.arguments.pick())
        if tool == "remove_collision_object" and (box := self.arguments.apply_collision_object()):
            await self._seek(server, "apply_collision_object", box | arguments)
        if not tool.endswith(_WITHOUT_WAITING):
            (extra,) = random.choices([{}, {"wait_sec": 0}, {"timeout_sec": 0.2}], [80, 15, 5])
            arguments |= extra
        await self._seek(server, tool, arguments)

    async def _seek(self, server, tool, arguments):
        """Call, and if that needs approval, play the person and then call again."""
        random = self.random
        answer = await self._call(server, tool, arguments, form=random.choice([None] * 10 + [True, False]))
        if not (token := answer.get("confirm_token")):
            return answer
        self.tokens.append((server, tool, arguments, token))
        draw = random.random()
        if draw < 0.2:
            await server.operate("approve", token=token, grant_sec=random.choice([2, 600]))
        if 0.1 < draw < 0.85:
            await server.operate("approve", token=token, grant_sec=0)
        if 0.8 < draw < 0.9:
            await server.operate("deny", token=token)
        if random.random() < 0.3:
            return answer
        if "request" in arguments.get("goal", {}) and random.random() < 0.7:
            # Another goal for MoveIt in between, so that the first might be planned again.
            await self._call(server, tool, _altered(random, arguments))
        return await self._call(server, tool, {**arguments, "confirm_token": token})

    async def use_old_token(self, _):
        """Late, again, for other arguments, or on the other server."""
        if self.tokens:
            random = self.random
            server, tool, arguments, token = random.choice(self.tokens[-4:])
            server = random.choice([server] * 4 + self.servers)
            arguments = _altered(random, arguments) if random.random() < 0.4 else arguments
            await self._call(
                server, tool, {**arguments, "confirm_token": random.choice([token, token.lower()])}
            )

    async def _call(self, server, tool, arguments, form=None):
        """A call, during which something else may happen."""
        random = self.random
        calling = asyncio.ensure_future(server.call(tool, arguments, form))
        network = self.networks[server.name]
        network.publishes_until_hang = random.choice([1, 1, 3]) if random.random() < 0.12 else math.inf
        if random.random() < 0.35 and tool not in ("release_emergency_stop", "configure_target"):
            is_long = tool in ("run_mission", "dock", "pick", "place")
            seconds = random.uniform(0, 4) if is_long else random.choice([0.002, 0.03, 0.12, 0.12, 0.45])
            await asyncio.wait([calling], timeout=seconds)
            if not calling.done():
                await self._interrupt(server, calling)
        await asyncio.wait([calling])
        network.publishes_until_hang = math.inf
        answer = {} if calling.cancelled() else calling.result()
        if answer.get("done") is False:
            self.running.append((server, answer["command_id"]))
        return answer

    async def _interrupt(self, server, calling):
        draw = self.random.random()
        if draw < 0.12:
            calling.cancel()
        elif draw < 0.25:
            await self.stop(server)
        elif draw < 0.45:
            await self.lock(self.random.choice(self.servers))
        else:
            await self.fault(server)

    # Stopping

    async def stop(self, server):
        await (server.call("stop", {}) if self.random.random() < 0.8 else server.operate("stop"))

    async def lock(self, server):
        self.is_latched = True
        by_agent = self.random.random() < 0.6
        await (server.call("emergency_stop", {}) if by_agent else server.operate("stop", latch=True))

    async def release(self, server):
        answer = await self._seek(server, "release_emergency_stop", {})
        self.is_latched = answer.get("latched", True)
        if answer.get("rule") == "mode":
            await self._seek(server, "configure_target", {"mode": "real"})

    async def cancel(self, server):
        server, command_id = self.running[-1] if self.running else (server, "move-0")
        await server.call("cancel_command", {"command_id": command_id})

    # The rest of the world

    async def change_mode(self, server):
        mode = self.random.choice(["sim", "real"] * 3 + ["unpowered", "readonly", "reckless"])
        await self._seek(server, "configure_target", {"mode": mode})

    async def revoke(self, server):
        await server.operate("revoke")

    async def pause(self, _):
        await asyncio.sleep(self.random.choice([0.1, 0.5, 2.5]))

    async def fault(self, server):
        """Mostly on the part that was last written to. Some faults are followed by a stop."""
        random, graph = self.random, self.graph
        names = [
            w.name for w in graph.record.received[-5:] if w.path == "command" and w.name in graph.record.ports
        ]
        port = graph.record.ports[random.choice(names or list(graph.record.ports))]
        sheet, seconds = port.part, random.choice([0.3, 1.0, 2.5])
        kind = random.choice(
            ["link", "link", "timeouts", "unsubscribed", "silent", "silent", "moved", "scan"]
        )
        if kind == "link":
            self.networks[server.name].drop(seconds, holder_is_on_robot=random.random() < 0.3)
            if random.random() < 0.5:
                graph.begin_fault("stops time out", server.name, seconds + 2)
        elif kind == "timeouts":
            graph.begin_fault("stops time out", server.name, seconds)
        elif kind == "unsubscribed" and _can_lose_its_subscriber(port):
            if random.random() < 0.3:
                # It goes on with another node's last command, and Reins sees it leave the graph.
                graph.act(stand_in(graph, port).drive_from_elsewhere)
                graph.begin_fault("unsubscribed", port.name, 4)
                await asyncio.sleep(1.1)
                await server.call("get_capabilities", {})
                return await self.stop(server)
            graph.begin_fault("unsubscribed", port.name, seconds)
        elif kind == "silent" and sheet.sensor:
            graph.begin_fault("silent", sheet.sensor, random.choice([0.7, 3.0, 6.0]))
        elif kind == "scan" and sheet.scan:
            graph.begin_fault(random.choice(["silent", "obstacle"]), sheet.scan, 2.5)
        elif kind == "moved":
            self._move_from_elsewhere(random.choice(graph.parts))
            return await self.stop(server)
        return await self.stop(server) if random.random() < 0.25 else None

    def _move_from_elsewhere(self, part):
        if part.kind == "aircraft" or self.random.random() < 0.3:
            self.graph.begin_fault("slipping", part.sheet.name, self.random.choice([1.0, 7.0]))
        else:
            self.graph.act(part.drive_from_elsewhere)
        self.graph.advance()


def _can_lose_its_subscriber(port):
    """A chassis has no subscribers. And a mux with no input is no mux, for all that the graph shows."""
    is_streamed = port.how == "topic" and any(word in port.form for word in _STREAMED)
    return is_streamed and port.part.kind != "yunji" and not port.name.endswith("_in")


def _altered(random, arguments):
    """The same arguments with one number a little smaller."""

    def places(value):
        items = (
            value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        )
        for key, item in items:
            if isinstance(item, float) and item and key != "wait_sec":
                yield value, key
            yield from places(item)

    altered = copy.deepcopy(arguments)
    if found := list(places(altered)):
        holder, key = random.choice(found)
        holder[key] *= 0.8
    return altered
