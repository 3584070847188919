"""The paths of the chassis' API, and the encoding of a request."""

from collections.abc import Mapping
from typing import Any

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.links.writes import Publish, Request
from reins_mcp.messages.velocity import TWIST, Velocity

DEFAULT_PORT = 31001

STATUS = "/api/robot_status"
JOY = "/api/joy_control"
MOVE = "/api/move"
QUERIES = frozenset(
    f"/api/{path}"
    for path in (
        *("robot_status", "robot_info", "get_power_status", "diagnosis/get_result", "software/get_version"),
        *("markers/query_list", "markers/query_brief", "markers/count", "get_planned_path", "make_plan"),
        *("map/list", "map/list_info", "map/get_current_map"),
        *("map/accessible_point_query", "map/distance_probe"),
    )
)
"""The paths that change nothing."""

MOVE_TYPE = "yunji/srv/Move"
CANCEL = Request("/api/move/cancel", "yunji/srv/Cancel", {})
ZERO = Publish(JOY, TWIST, Velocity().to_message(TWIST, {}))
ENGAGE = Request("/api/estop", "yunji/srv/Estop", {"flag": True})
RELEASE = Request(ENGAGE.name, ENGAGE.type, {"flag": False})
HALT = (CANCEL, ZERO)
"""Zero velocity alone would only hold a task back for half a second."""

SERVICES = {MOVE: MOVE_TYPE, CANCEL.name: CANCEL.type, ENGAGE.name: ENGAGE.type}
"""With `JOY`, all that Reins can write."""
DEFINITIONS = {
    MOVE_TYPE: "string marker\nfloat64[] location\n---\n",
    CANCEL.type: "---\n",
    ENGAGE.type: "bool flag\n---\n",
}


def is_sendable(text: str) -> bool:
    """Whether text can be a value in a request: it is not empty, and has no space or special character.

    The API documents no escaping, so a name that contains `&location=` would change the goal of a move.
    """
    return bool(text) and text.isprintable() and not set(text) & set("&=?#%+,/ ")


def spell_request(path: str, parameters: Mapping[str, Any], uuid: str) -> bytes:
    """Encode a request as `path?name=value&…`, in raw UTF-8 with no line ending."""
    pairs = (f"{name}={_spell(value)}" for name, value in {**parameters, "uuid": uuid}.items())
    return f"{path}?{'&'.join(pairs)}".encode()


def _spell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{round(value, 4) + 0:.4f}".rstrip("0").rstrip(".")
    if isinstance(value, list):
        return ",".join(map(_spell, value))
    if not is_sendable(value):
        raise InvalidArgumentError(
            f"{value!r:.80} cannot be sent to a chassis, which has no way to escape it."
        )
    return str(value)
