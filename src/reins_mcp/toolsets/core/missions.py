"""Several calls on one approval."""

from typing import Annotated, Literal

from pydantic import Field

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.missions.mission import Mission, naming_step
from reins_mcp.safety.ownership import check_owners
from reins_mcp.safety.policy import check_limits
from reins_mcp.toolsets.arguments import JsonObject, Strict
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Picture, Reply
from reins_mcp.toolsets.steps import prepare_step

MAX_STEPS, MAX_REPEATED_STEPS = 50, 200


class ToolCall(Strict):
    """One step of a mission: a tool's name, its arguments and, in a fleet, its robot."""

    tool: str
    arguments: JsonObject | None = None
    robot: str | None = None


@tool("command", deadline_sec=300)
async def run_mission(
    call: Call,
    steps: Annotated[list[ToolCall], Field(min_length=1, max_length=MAX_STEPS)],
    repeat: Annotated[int, Field(ge=1, le=MAX_REPEATED_STEPS)] = 1,
    on_failure: Literal["stop", "continue"] = "stop",
    dry_run: bool = False,
) -> Reply:
    """Run several tool calls (motions, readings, wait_for) in order on one approval. All are checked before
    anything moves, and each again at its turn. stop ends them all. Gives each step's result and picture.

    Args:
        repeat: How many times in all.
        dry_run: Give the summary and the route, and do not move.
    """
    robot = call.robot
    if len(steps) * repeat > MAX_REPEATED_STEPS:
        raise InvalidArgumentError(
            f"{len(steps)} steps {repeat} times are over the limit of {MAX_REPEATED_STEPS} in all.",
            "Repeat less often, and call again afterwards.",
        )
    entries = []
    for index, step in [*enumerate(steps)] * repeat:
        with naming_step(index, step.tool):
            entries.append(await prepare_step(call, step.tool, step.arguments or {}, step.robot))
    draws = dry_run or any(entry.robot.settings.mode != "sim" for entry in entries)
    mission = Mission(entries, repeat, goes_on=on_failure == "continue", draws=draws)
    if not dry_run:
        result = await call.run(mission, [entry.robot.gate for entry in entries])
        return Reply.of_command(result, robot.gate.commands.get(result["command_id"]))
    await mission.check(())
    for index, entry in enumerate(entries):
        with mission.naming(index):
            check_limits(entry.job.step, entry.robot.settings.safety)
            check_owners(entry.job.step, entry.robot.discovery.owner)
    picture = mission.overview.picture
    return Reply({"dry_run": True, **mission.preview()}, Picture(picture) if picture else None)
