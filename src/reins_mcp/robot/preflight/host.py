"""Checks that need a shell on the robot's host."""

import re

from reins_mcp.links.launches import host_of
from reins_mcp.robot.health import Finding
from reins_mcp.robot.robot import Robot

_ROBOT_UNIT = re.compile(
    r"(^|[-_@])(ros|rm[-_]|robot|bringup|turtlebot|clearpath|nav2|start[-_]master)", re.I
)
_UNITS = "systemctl list-units --type=service --all --plain --no-legend --no-pager"


async def systemd(robot: Robot) -> Finding:
    """Check the robot's systemd services on its host. Skipped without a shell there, or without systemd."""
    shell = host_of(robot.settings.target)
    if shell is None or robot.is_simulated:
        return Finding.skipped("Reins has no shell on this target's host.")
    listing = await shell.run(_UNITS, ros=False)
    return (
        judge_units(listing.output, shell.label)
        if not listing.status
        else Finding.skipped(f"{shell.label} does not run systemd.")
    )


def judge_units(listing: str, host: str) -> Finding:
    """From `systemctl list-units` output, fail if a unit named like ROS or a robot has failed or restarts."""
    rows = (line.split() for line in listing.splitlines())
    units = {row[0]: row[2:4] for row in rows if len(row) >= 4 and _ROBOT_UNIT.search(row[0])}
    if broken := [unit for unit, state in units.items() if {"failed", "auto-restart"} & set(state)]:
        return Finding.failure(
            f"On {host}, these units have failed or keep restarting: {', '.join(broken)}.",
            f"Read `journalctl -u {broken[0]}` there, then `sudo systemctl restart {broken[0]}`.",
        )
    if active := [unit for unit, state in units.items() if state[0] == "active"]:
        return Finding.passed(
            f"Active on {host}: {', '.join(active)}. Do not launch their nodes a second time."
        )
    return Finding.passed(f"No unit that is named like ROS or a robot is active on {host}.")


async def robot_type(robot: Robot) -> Finding:
    """Check that ROBOT_TYPE, which rm-controls' launches need, is set on the host and matches the
    settings.
    """
    target = robot.settings.target
    shell = None if robot.is_simulated else host_of(target)
    if shell is None:
        return Finding.skipped("Reins has no shell on this target's host.")
    answer = await shell.run('printf "\\n%s\\n" "$ROBOT_TYPE"')
    if answer.status:
        return Finding.failure(answer.errors.strip()[-400:], "Correct target.setup.")
    there = answer.output.splitlines()[-1]
    remedy = "Export it in the file that target.setup names, or set it in target.env."
    if there and target.robot_type not in (None, there):
        detail = f"ROBOT_TYPE is {there} on {shell.label} but {target.robot_type} for Reins."
        return Finding.failure(f"{detail} A launch would load another vehicle's limits and gains.", remedy)
    if there:
        return Finding.passed(f"ROBOT_TYPE is {there} on {shell.label}.")
    topics = robot.discovery.last.survey.topics if robot.discovery.last else {}
    if target.robot_type or any(kind.startswith("rm_msgs/") for kind in topics.values()):
        return Finding.warning(
            f"ROBOT_TYPE is not set on {shell.label}; rm-controls' launches need it.", remedy
        )
    return Finding.skipped("Only rm-controls uses ROBOT_TYPE.")
