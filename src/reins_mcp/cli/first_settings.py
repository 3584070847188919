"""The text of the `reins.yaml` that `init` writes: cautious limits for the components that were found."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from reins_mcp.settings.sections import Settings
from reins_mcp.terminal import printable

_WIDTH = 100
_MAX_LISTED = 20
_MAX_LINE_CHARS = 300

_BASES = ("base", "steered_base", "yunji")
_ARMS = ("arm", "gripper", "joint_controller")
# The kinds of component that a limit is for, its section and key, and the highest value that is written.
_LIMITS: tuple[tuple[Sequence[str], str, str, float | bool], ...] = (
    (_BASES, "safety", "max_linear_mps", 0.15),
    ((*_BASES, "gimbal"), "safety", "max_angular_rps", 0.4),
    (_BASES, "safety", "max_move_distance_m", 2),
    (("navigation",), "safety", "max_navigation_mps", 0.5),
    (_ARMS, "arm", "execution_enabled", False),
    (("arm",), "arm", "max_velocity_scaling", 0.1),
    (("arm",), "arm", "max_acceleration_scaling", 0.1),
)
_COMMENTS = {
    "target.url": "The robot's address.",
    "target.namespace": "Reins sees and writes only what is under this namespace.",
    "target.mode": "readonly: no writes. unpowered: no motion. real: a person approves each write. "
    "sim: no approval, so never use it with hardware.",
    "safety.max_linear_mps": "The highest speed of the base, in m/s. It does not limit a navigation.",
    "safety.max_angular_rps": "The highest turning speed, in rad/s.",
    "safety.max_move_distance_m": "The longest single move, in metres.",
    "safety.max_navigation_mps": "A navigation is cancelled above this measured speed, in m/s. "
    "Set the navigation's own speed below it.",
    "base.radius_m": "Measure this on your robot. It is the radius, in metres, of a circle about the turning "
    "centre that holds the whole robot.",
    "arm.execution_enabled": "While false, Reins plans, but moves no arm, gripper or joint controller.",
    "arm.max_velocity_scaling": "The largest fraction of the joints' full speed.",
    "arm.max_acceleration_scaling": "The largest fraction of the joints' full acceleration.",
}
_NOTHING_FOUND = "No component was found, so these are the low limits for every kind."
_HEADER = (
    "Settings for Reins, written by `reins-mcp init`. The limits are low, for a first day with the robot. "
    "They cover the components that were running; any other has Reins' defaults. "
    "Restart the server after a change. The manual's page 'Settings and commands' lists every key."
)


@dataclass(frozen=True)
class FoundRobot:
    """A robot that `init` has connected to, with the components that it found."""

    settings: Settings
    """The settings that reach it."""
    components: Sequence[Mapping[str, Any]]
    """What `Component.describe` gives for each of its components."""


def cautious_values(robot: FoundRobot) -> dict[str, dict[str, Any]]:
    """Return the settings that were given for a robot, with cautious limits for its components.

    A limit that is already lower than the cautious one is kept. If no component was found, its drivers may
    only be off, so it gets the cautious limits of every kind.
    """
    settings, kinds = robot.settings, {each["kind"] for each in robot.components}
    given = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude={"robots"})
    target = {"url": settings.target.url, **given.pop("target", {})}
    # The simulator's default mode is left out: it would stay in force if the address became a real robot's.
    if not settings.target.is_simulator:
        target["mode"] = settings.mode
    # A client starts Reins in another folder.
    for key in target.keys() & {"ssh_config", "ca_file"}:
        target[key] = str(Path(target[key]).expanduser().absolute())
    values = {"target": target, **given}
    for fitting, section, key, highest in _LIMITS:
        if kinds.intersection(fitting) or not kinds:
            present = getattr(getattr(settings, section), key)
            values.setdefault(section, {})[key] = highest if present is None else min(highest, present)
    if kinds & {"base", "steered_base"}:
        values.setdefault("base", {})["radius_m"] = settings.base.radius_m
    return values


def settings_text(robots: Sequence[FoundRobot]) -> str:
    """The whole file. Robots that have names go under `robots:`, and each key is explained once."""
    lines, unused = [*_comment(_HEADER), ""], dict(_COMMENTS)
    if not robots[0].settings.target.name:
        lines += _robot_lines(robots[0], cautious_values(robots[0]), unused, "")
    else:
        lines.append("robots:")
        for robot in robots:
            values = cautious_values(robot)
            lines.append(f"  {_dump({values['target'].pop('name'): {}})[0].removesuffix(' {}')}")
            lines += _robot_lines(robot, values, unused, "    ")
    return "\n".join(lines).rstrip() + "\n"


def _robot_lines(
    robot: FoundRobot, values: Mapping[str, Mapping[str, Any]], unused: dict[str, str], indent: str
) -> Iterator[str]:
    """Takes each comment that it writes out of `unused`."""
    yield from _comment("Found:" if robot.components else _NOTHING_FOUND, indent)
    for each in robot.components[:_MAX_LISTED]:
        line = f"- {each['name']} ({each['kind']}), commanded on {', '.join(each['commands'])}"
        yield from _comment(line[:_MAX_LINE_CHARS], indent, "  ")
    if len(robot.components) > _MAX_LISTED:
        yield from _comment(f"- and {len(robot.components) - _MAX_LISTED} more", indent)
    for section, entries in values.items():
        if entries:
            yield f"{indent}{section}:"
        for key, value in entries.items():
            yield from _comment(unused.pop(f"{section}.{key}", ""), f"{indent}  ")
            yield from (f"{indent}  {line}" for line in _dump({key: value}))
    yield ""


def _comment(text: str, indent: str = "", hanging: str = "") -> list[str]:
    """`printable` spells out line breaks, with which text from the robot could end the comment."""
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=f"{indent}# ",
        subsequent_indent=f"{indent}# {hanging}",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _dump(value: Mapping[str, Any]) -> list[str]:
    return yaml.safe_dump(value, sort_keys=False, width=math.inf).splitlines()
