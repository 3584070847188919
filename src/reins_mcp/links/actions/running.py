"""Following an action goal from sending it to its result, on any carrier."""

import asyncio
from contextlib import suppress

from reins_mcp.errors import ReinsError, RobotError, UnreachableError
from reins_mcp.links.actions import actionlib
from reins_mcp.links.goal_state import GoalState, Outcome, cancel_step
from reins_mcp.links.session import Session
from reins_mcp.links.writes import Message, StopStep

ACCEPT_SEC = 5.0
_LATE_ACCEPT_SEC = 60.0
_LATE_CANCELS, _LATE_CANCEL_SEC = 25, 0.2

_lingering: set[asyncio.Task[None]] = set()


class RunningGoal:
    """One action goal, with the step that cancels it.

    A separate task follows the goal, so that its result arrives even after its command was cancelled.
    """

    def __init__(self, session: Session, goal_state: GoalState, cancel: StopStep | None = None) -> None:
        self.goal_state = goal_state
        own_id = goal_state.id if session.ros_version == 1 or session.chooses_goal_ids else None
        self.cancel = cancel or cancel_step(goal_state.goal.name, session.ros_version, own_id)
        self.outcome: Outcome | None = None
        self._cancels_all = own_id is None or cancel is not None
        self._session = session
        self._following: asyncio.Task[Outcome] | None = None

    @property
    def feedback(self) -> Message | None:
        """The latest feedback message, or None before the first."""
        return self.goal_state.feedback

    @property
    def may_be_running(self) -> bool:
        """Whether the goal was sent and its server has not reported an outcome."""
        return self.goal_state.sent and self.outcome is None

    @property
    def needs_cancel(self) -> bool:
        """Whether a stop must cancel this goal, because it may still be running.

        There is one exception: the goal seems rejected, and its cancel would end every goal of the action.
        The server may then be running another client's goal.
        """
        return self.may_be_running and not (self._cancels_all and self.seems_rejected)

    @property
    def seems_rejected(self) -> bool:
        """Whether the goal was not accepted in time. Through rosbridge, that is how a rejection looks."""
        return self.goal_state.overdue and not self.goal_state.accepted.is_set()

    async def send(self) -> None:
        """Send the goal and wait until it is accepted. Raises RobotError on a rejection or a silent
        server.
        """
        name = self.goal_state.goal.name
        following = self._following = asyncio.create_task(self._follow())
        following.add_done_callback(lambda task: task.cancelled() or task.exception())
        if not await self._await_acceptance(ACCEPT_SEC):
            self.goal_state.overdue = True
            if not self.goal_state.sent:
                following.cancel()
                raise RobotError(f"The server of {name} is listed but silent, so the goal was not sent.")
            raise RobotError(
                f"{name} did not accept the goal within {ACCEPT_SEC:g} s: it rejected it, or is stuck.",
                "rosbridge does not pass on a rejection. get_logs may have the server's reason.",
            )
        if following.done():
            await self.wait()

    async def wait(self) -> Outcome:
        """Wait for the outcome, which may be an abort or a cancel.

        Raises only if the goal was rejected, or if the server or the connection has gone.
        """
        assert self._following
        outcome = await asyncio.shield(self._following)
        if outcome.status == "rejected":
            action = self.goal_state.goal.name
            raise RobotError(
                f"{action} rejected the goal{f': {outcome.text}' if outcome.text else '.'}",
                "Check the goal and that the server is active. get_logs may have its reason.",
                status_text="rejected",
            )
        return outcome

    async def is_over(self, timeout_sec: float) -> bool:
        """Wait until the task that follows the goal has ended. Return False on a timeout.

        Even after True, `outcome` is None if the server never reported one.
        """
        return self._following is None or bool(
            (await asyncio.wait([self._following], timeout=timeout_sec))[0]
        )

    def close(self) -> None:
        """Stop following the goal. If its server still accepts it within a minute, it is cancelled then."""
        if self._following and self.may_be_running and not self.goal_state.accepted.is_set():
            task = asyncio.create_task(self._cancel_if_accepted(self._following))
            _lingering.add(task)
            task.add_done_callback(_lingering.discard)
        elif self._following:
            self._following.cancel()

    async def _follow(self) -> Outcome:
        session = self._session
        run_goal = (
            actionlib.run_goal(session, self.goal_state)
            if session.ros_version == 1
            else session.run_goal(self.goal_state)
        )
        pursuit = asyncio.ensure_future(run_goal)
        try:
            await asyncio.wait((pursuit, session.lost), return_when=asyncio.FIRST_COMPLETED)
            if not pursuit.done():
                raise UnreachableError(session.lost.result())
            self.outcome = pursuit.result()
            return self.outcome
        finally:
            pursuit.cancel()

    async def _await_acceptance(self, timeout_sec: float) -> bool:
        assert self._following
        accepted = asyncio.create_task(self.goal_state.accepted.wait())
        try:
            done, _ = await asyncio.wait(
                (accepted, self._following), timeout=timeout_sec, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            accepted.cancel()
        return bool(done)

    async def _cancel_if_accepted(self, following: asyncio.Task[Outcome]) -> None:
        self.goal_state.overdue = True
        try:
            if await self._await_acceptance(_LATE_ACCEPT_SEC):
                # MoveIt loses a stop that comes before its motion begins.
                for _ in range(_LATE_CANCELS):
                    if following.done():
                        break
                    with suppress(ReinsError):
                        await self._session.send_stop([self.cancel])
                    await self.is_over(_LATE_CANCEL_SEC)
        finally:
            following.cancel()
