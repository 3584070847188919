"""One spelling for each graph name and each type, so that no rule can be dodged by another."""

import re

from reins_mcp.errors import InvalidArgumentError

_GRAPH_NAME = re.compile(r"(/[A-Za-z0-9_][A-Za-z0-9_.-]*)+")
_TYPE_NAME = re.compile(r"([A-Za-z]\w*)/(?:(msg|srv|action)/)?([A-Za-z]\w*)", re.ASCII)


def resolve_name(name: str) -> str:
    """The absolute form of a topic, service, action or node name: `cmd_vel/` gives `/cmd_vel`."""
    resolved = "/" + "/".join(part for part in name.strip().split("/") if part)
    if not _GRAPH_NAME.fullmatch(resolved):
        raise InvalidArgumentError(
            f"{name!r} is not a ROS name.", "Give an absolute name of letters, digits and _, such as /scan."
        )
    return resolved


def namespace(name: str) -> str:
    """All of an absolute name before its last part: empty for `/odom`, `/tb1` for `/tb1/odom`."""
    return name.rpartition("/")[0]


def canonical_type(name: str, kind: str = "msg") -> str:
    """A type as `package/kind/Name`, which is how Reins spells it for both versions of ROS."""
    match = _TYPE_NAME.fullmatch(name.strip())
    if not match:
        raise InvalidArgumentError(
            f"{name!r} is not a ROS type.", "Give it as package/Name, such as geometry_msgs/Twist."
        )
    return f"{match[1]}/{match[2] or kind}/{match[3]}"


def wire_type(name: str, ros_version: int) -> str:
    """A canonical type as that version of ROS spells it. ROS 1 silently ignores ROS 2's spelling."""
    return re.sub("/(msg|srv|action)/", "/", name) if ros_version == 1 else name
