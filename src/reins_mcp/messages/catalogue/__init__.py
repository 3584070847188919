"""Field lists of the interfaces that rosbags' standard store lacks, one text file a package.

rosbridge on ROS 2 cannot give the definition of a service or an action, and the simulator has no ROS to
ask. In a file, a line such as `== srv/Trigger` starts an interface in `.msg`, `.srv` or `.action` syntax.
`== srv/GetParam ros1` holds for that version of ROS only.
"""

import functools
import re
from importlib import resources

_ACTIONLIB_NAME = re.compile(r"(\w+)/msg/(\w+?)(Action)?(Goal|Result|Feedback)")
_ACTIONLIB_PARTS = ("Goal", "Result", "Feedback")


@functools.cache
def packages() -> tuple[str, ...]:
    """The names of the ROS packages that the catalogue has a file for, sorted."""
    files = (entry.name for entry in resources.files(__name__).iterdir())
    return tuple(sorted(name.removesuffix(".txt") for name in files if name.endswith(".txt")))


@functools.lru_cache(maxsize=256)
def interfaces(package: str, ros_version: int) -> dict[str, str]:
    """The text of each interface of a package, by its canonical name."""
    if package not in packages():
        return {}
    text = resources.files(__name__).joinpath(f"{package}.txt").read_text(encoding="utf-8")
    found = {}
    for section in re.split(r"(?m)^== ", text)[1:]:
        title, _, body = section.partition("\n")
        name, *versions = title.split()
        if not versions or f"ros{ros_version}" in versions:
            found[f"{package}/{name}"] = body
    return found


def text_of(name: str, ros_version: int) -> str | None:
    """An interface's definition text, or None. On ROS 1 this includes the messages that actionlib
    generates.
    """
    text = interfaces(name.partition("/")[0], ros_version).get(name)
    return _actionlib_text(name) if text is None and ros_version == 1 else text


def _actionlib_text(name: str) -> str | None:
    match = _ACTIONLIB_NAME.fullmatch(name)
    if not match:
        return None
    package, action, wrapped, part = match.groups()
    text = interfaces(package, 1).get(f"{package}/action/{action}")
    if text is None:
        return None
    if not wrapped:
        return re.split(r"(?m)^---.*$", text)[_ACTIONLIB_PARTS.index(part)]
    tag = "actionlib_msgs/GoalID goal_id" if part == "Goal" else "actionlib_msgs/GoalStatus status"
    return f"std_msgs/Header header\n{tag}\n{package}/{action}{part} {part.lower()}\n"
