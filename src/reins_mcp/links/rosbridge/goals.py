"""Running a ROS 2 goal through rosbridge.

Each goal gets its own socket, because a goal blocks its socket. A rejected goal blocks it for ever.
"""

import asyncio
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from reins_mcp.errors import NotReadyError, RobotError, UnreachableError
from reins_mcp.links.goal_state import GoalState, Outcome
from reins_mcp.links.rosbridge.socket import Address, Socket, call_on_new_socket
from reins_mcp.links.session import Reader
from reins_mcp.links.writes import Message

_STATUS_TYPE = "action_msgs/msg/GoalStatusArray"
_ACTIVE = (1, 2)
_LATCHED_SEC = 0.2
_SERVED_SEC = 2


async def action_type(address: Address, action: str) -> str | None:
    """Return a ROS 2 action's type, or None. rosbridge names it in the error of a `get_result` call.

    /rosapi/action_type is never asked: in 2.4.0 to 2.7.1 every call of it kills rosapi.
    """
    try:
        await call_on_new_socket(address, f"{action}/_action/get_result", {}, 5)
    except RobotError as error:
        if found := re.search(r"class (\w+)_GetResult from package (\w+)", str(error)):
            return f"{found[2]}/action/{found[1]}"
    return None


async def run_goal(reader: Reader, address: Address, goal_state: GoalState) -> Outcome:
    """Send a goal with `send_action_goal` and return its outcome. Raises if the server or socket goes."""
    goal, earlier = goal_state.goal, set()
    result: asyncio.Future[Message] = asyncio.get_running_loop().create_future()

    def on_status(message: Message) -> None:
        """rosbridge does not say that a goal was accepted, nor its id. A new one in the list is it."""
        for entry in message["status_list"]:
            goal_id = str(entry["goal_info"]["goal_id"]["uuid"])
            if not goal_state.sent:
                earlier.add(goal_id)
            elif goal_id not in earlier and entry["status"] in _ACTIVE and not goal_state.overdue:
                goal_state.accepted.set()

    def on_frame(frame: Message) -> None:
        if frame["op"] == "action_feedback":
            goal_state.take_feedback(frame["values"])
        elif frame["op"] == "action_result" and not result.done():
            result.set_result(frame)

    leave = await reader.listen({f"{goal.name}/_action/status": (_STATUS_TYPE, on_status)})
    try:
        await asyncio.sleep(_LATCHED_SEC)
        socket = await Socket.open(address, watched=False)
        try:
            socket.on_frame = on_frame
            goal_state.begin()
            request = {"action": goal.name, "action_type": goal.type, "args": goal.message, "feedback": True}
            await socket.send({"op": "send_action_goal", "id": f"reins:{goal_state.id.hex}", **request})
            await _await_while_served(reader, goal.name, (result, socket.closed))
        finally:
            socket.close()
    finally:
        leave()
    if not result.done():
        raise UnreachableError(f"The connection to {address.label} was lost.")
    return _outcome(result.result())


async def _await_while_served(reader: Reader, action: str, ends: Collection[asyncio.Future[Any]]) -> None:
    """rosbridge would wait for ever for the result of a server that has died."""
    misses = 0
    while not (await asyncio.wait(ends, timeout=_SERVED_SEC, return_when=asyncio.FIRST_COMPLETED))[0]:
        with suppress(RobotError, NotReadyError):
            misses = 0 if action in await reader.actions() else misses + 1
        if misses > 1:
            raise RobotError(f"The server of {action} has gone.", "get_logs may say why it ended.")


def _outcome(frame: Message) -> Outcome:
    values = frame.get("values")
    if frame.get("result") is False or not isinstance(values, dict):
        return Outcome("rejected", 0, text=f"{values!s:.500}")
    if "status" not in frame:
        raise RobotError("This rosbridge is too old to say how a goal ended.", "Upgrade it, or use ssh://.")
    return Outcome.of_ros2(frame["status"], values)
