"""A ROS 1 goal, through actionlib's topics."""

import asyncio

from reins_mcp.errors import RobotError
from reins_mcp.links.goal_state import GoalState, Outcome, Status, actionlib_id
from reins_mcp.links.session import Session
from reins_mcp.links.writes import Message, Publish

STATUS_TYPE = "actionlib_msgs/msg/GoalStatusArray"
ENDINGS: dict[int, Status] = {2: "canceled", 3: "succeeded", 4: "aborted", 5: "rejected", 8: "canceled"}
# A server lists its goals five times a second, by the robot's clock, which a simulation may slow.
_SILENCE_SEC = 10
_RESULT_GRACE_SEC = 1
_CONNECT_SEC = 0.1


class _Listener:
    def __init__(self, goal_state: GoalState) -> None:
        self.outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self.is_listed = asyncio.Event()
        self.unlisted_sec = 0
        """Counted in waits of a second, so that a time in which Reins itself was frozen is left out."""
        self._goal_state = goal_state
        self._id = actionlib_id(goal_state.id)

    def on_status(self, message: Message) -> None:
        self.is_listed.set()
        for status in filter(self._is_ours, message["status_list"]):
            self.unlisted_sec = 0
            self._goal_state.accepted.set()
            if status["status"] in ENDINGS:  # The result is sent once, and can be missed.
                asyncio.get_running_loop().call_later(_RESULT_GRACE_SEC, self._end, status, {})

    def on_feedback(self, message: Message) -> None:
        if self._is_ours(message["status"]):
            self._goal_state.take_feedback(message["feedback"])

    def on_result(self, message: Message) -> None:
        if self._is_ours(message["status"]):
            self._end(message["status"], message["result"])

    def _is_ours(self, status: Message) -> bool:
        return bool(status["goal_id"]["id"] == self._id)

    def _end(self, status: Message, result: Message) -> None:
        if not self.outcome.done():
            code = status["status"]
            self.outcome.set_result(Outcome(ENDINGS.get(code, "aborted"), code, result, status["text"]))


async def run_goal(session: Session, goal_state: GoalState) -> Outcome:
    """Send a ROS 1 goal once its server is publishing status, and return the goal's outcome.

    Raises RobotError if the server accepts the goal and then stops listing it.
    """
    name, stem = goal_state.goal.name, goal_state.goal.type.replace("/action/", "/msg/") + "Action"
    listener = _Listener(goal_state)
    leave = await session.listen(
        {
            f"{name}/result": (f"{stem}Result", listener.on_result),
            f"{name}/feedback": (f"{stem}Feedback", listener.on_feedback),
            f"{name}/status": (STATUS_TYPE, listener.on_status),
        }
    )
    try:
        await session.advertise(f"{name}/goal", f"{stem}Goal")
        await listener.is_listed.wait()
        await asyncio.sleep(_CONNECT_SEC)  # The result and the feedback come over connections of their own.
        goal_state.begin()
        message = {
            "header": {},
            "goal_id": {"id": actionlib_id(goal_state.id)},
            "goal": goal_state.goal.message,
        }
        await session.publish(Publish(f"{name}/goal", f"{stem}Goal", message), goal_state.command)
        await session.flush()
        while not (await asyncio.wait([listener.outcome], timeout=1))[0]:
            listener.unlisted_sec += 1
            if goal_state.accepted.is_set() and listener.unlisted_sec > _SILENCE_SEC:
                raise RobotError(f"The server of {name} has not listed the goal for {_SILENCE_SEC} s.")
        return listener.outcome.result()
    finally:
        leave()
