"""A ROS 2 goal, through the action's own hidden services. rosbridge cannot load their types."""

from reins_mcp.links.goal_state import GoalState, Outcome
from reins_mcp.links.session import Session
from reins_mcp.links.writes import Message, Request

_LONGEST_SEC = 24 * 3600


async def run_goal(session: Session, goal_state: GoalState) -> Outcome:
    """Send a ROS 2 goal with `send_goal`, pass on its feedback, and return what `get_result` reports."""
    hidden, kind = f"{goal_state.goal.name}/_action", goal_state.goal.type
    which = {"goal_id": {"uuid": goal_state.id.bytes}}

    def on_feedback(message: Message) -> None:
        if message["goal_id"] == which["goal_id"]:
            goal_state.take_feedback(message["feedback"])

    leave = await session.listen({f"{hidden}/feedback": (f"{kind}_FeedbackMessage", on_feedback)})
    try:
        goal_state.begin()
        sending = Request(
            f"{hidden}/send_goal", f"{kind}_SendGoal", {**which, "goal": goal_state.goal.message}
        )
        if not (await session.call(sending, _LONGEST_SEC, goal_state.command))["accepted"]:
            return Outcome("rejected", 0)
        goal_state.accepted.set()
        answer = await session.call(Request(f"{hidden}/get_result", f"{kind}_GetResult", which), _LONGEST_SEC)
        return Outcome.of_ros2(answer["status"], answer["result"])
    finally:
        leave()
