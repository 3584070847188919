"""The part of a ROS graph that a robot under a namespace sees."""

from collections.abc import Iterable, Mapping

from reins_mcp.settings.addresses import is_within

_ALWAYS_SHARED = ("/clock", "/rosout")
_SHARED_UNLESS_OWN = ("/tf", "/tf_static", "/map", "/map_metadata", "/diagnostics", "/diagnostics_agg")


def own_names(names: Iterable[str], namespace: str | None) -> list[str]:
    """The nodes, services or actions under the namespace."""
    return [name for name in names if is_within(name, namespace or "")]


def own_topics(topics: Mapping[str, str], namespace: str | None) -> dict[str, str]:
    """The topics under the namespace, and those at the root that robots share for reading."""
    if not namespace:
        return dict(topics)
    shared = [*_ALWAYS_SHARED, *(name for name in _SHARED_UNLESS_OWN if namespace + name not in topics)]
    inside = f"{namespace}/"
    return {name: kind for name, kind in topics.items() if name.startswith(inside) or name in shared}
