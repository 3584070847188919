"""A client's service calls and ROS 2 goals."""

import asyncio
from contextlib import nullcontext
from typing import Any, Protocol

from reins_mcp.errors import ReinsError, RobotError
from reins_mcp.messages.names import resolve_name
from reins_mcp.sim.bridge.connection import Connection
from reins_mcp.sim.bridge.decoding import Decoder
from reins_mcp.sim.part import Context
from reins_mcp.sim.ros.actions import ROS2_STATUS, ActionServer, Goal
from reins_mcp.sim.ros.payloads import Message

_DEFAULT_TIMEOUT_SEC = 5.0


async def never() -> None:
    """Wait for ever, as a call that gets no answer does. On ROS 2 that blocks the client's socket."""
    await asyncio.Event().wait()


class CallOwner(Protocol):
    """What calls and goals use of `Rosbridge`."""

    sim: Context
    limits_calls: bool
    decoder: Decoder
    goals: dict[tuple[str, Any], Goal]


class Calls:
    """Handles the rosbridge operations for services and ROS 2 actions, for one client."""

    def __init__(self, bridge: CallOwner, client: Connection) -> None:
        self._client, self._bridge = client, bridge
        self._graph = bridge.sim.graph

    async def call_service(self, frame: Message) -> None:
        """Call the service and send a `service_response`, whose `result` is false after an error or
        timeout.
        """
        if not isinstance(frame.get("service"), str):
            return
        reply = {"op": "service_response", "service": frame["service"]}
        is_limited = self._bridge.limits_calls and not frame["service"].startswith("/rosapi/")
        limit_sec = frame.get("timeout", _DEFAULT_TIMEOUT_SEC)
        try:
            async with asyncio.timeout(limit_sec) if is_limited else nullcontext():
                values = await self._call(resolve_name(frame["service"]), frame.get("args") or {})
            self._reply(frame, {**reply, "values": values, "result": True})
        except TimeoutError:
            reason = "Timeout exceeded while waiting for service response"
            self._reply(frame, {**reply, "values": reason, "result": False})
        except (ReinsError, ValueError, TypeError) as error:
            self._reply(frame, {**reply, "values": str(error), "result": False})

    async def _call(self, name: str, args: Any) -> Message:
        service = self._graph.services.get(name)
        if service is None:
            action, hidden, part = name.partition("/_action/")
            if hidden and action in self._graph.actions:
                package, _, kind = self._graph.actions[action].type.split("/")
                hidden_type = f"{kind}_{part.title().replace('_', '')}"
                raise RobotError(f"Unable to import srv class {hidden_type} from package {package}.")
            raise RobotError(f"Service {name} does not exist")
        request = self._bridge.decoder.message(f"{service.type}_Request", args)
        try:
            return await self._graph.call(name, request)
        except ReinsError as error:
            reason = f"error processing request: {error}".encode()
            raise RobotError(f"service [{name}] responded with an error: {reason!r}") from error

    async def send_action_goal(self, frame: Message) -> None:
        """Send the goal, forward its feedback if asked to, and send an `action_result` when it ends.

        With faults on, a goal that is rejected or has no server is never answered, as in upstream rosbridge.
        """
        reply = {"op": "action_result", "action": frame.get("action")}
        try:
            server, goal = await self._send(frame)
        except (ReinsError, KeyError, ValueError, TypeError) as error:
            self._reply(frame, {**reply, "values": str(error), "status": 0, "result": False})
            return
        key = (server.name, frame.get("id"))
        self._bridge.goals[key] = goal
        await goal.ended.wait()
        if self._bridge.goals.get(key) is goal:
            del self._bridge.goals[key]
        values = self._graph.payloads.complete(f"{server.type}_Result", goal.result)
        self._reply(frame, {**reply, "values": values, "status": ROS2_STATUS[goal.state], "result": True})

    async def _send(self, frame: Message) -> tuple[ActionServer, Goal]:
        type_name = self._bridge.decoder.type(frame["action_type"], "action")
        request = self._bridge.decoder.message(f"{type_name}_Goal", frame.get("args") or {})

        def feedback(values: Message) -> None:
            if frame.get("feedback"):
                whole = self._graph.payloads.complete(f"{type_name}_Feedback", values)
                self._reply(frame, {"op": "action_feedback", "action": frame["action"], "values": whole})

        server = self._graph.actions.get(resolve_name(frame["action"]))
        if server and server.type == type_name:
            goal = server.submit(request, feedback)
            if goal.state != "rejected":
                return server, goal
        if self._bridge.sim.options.faults:
            await never()
        raise RobotError("Action goal was rejected" if server else "No action server available")

    def cancel_action_goal(self, frame: Message) -> None:
        """Cancel the goal with the frame's id, whichever socket sent it, as upstream rosbridge does."""
        name = resolve_name(frame["action"])
        if goal := self._bridge.goals.get((name, frame.get("id"))):
            self._graph.journal.record(
                f"{name}/_action/cancel_goal", {"goal_info": {"goal_id": {"uuid": goal.id}}}
            )
            self._graph.actions[name].cancel(goal)

    def _reply(self, request: Message, reply: Message) -> None:
        self._client.send({**reply, "id": request["id"]} if "id" in request else reply)
