"""Why messages on a topic do not get from its publishers to its subscribers. Pure."""

import math
from collections.abc import Iterator

from reins_mcp.links.session import Endpoint, Endpoints

# A publisher that offers the first value cannot serve a subscriber that asks for the second.
_INCOMPATIBLE = {
    "reliability": ("best_effort", "reliable"),
    "durability": ("volatile", "transient_local"),
    "liveliness": ("automatic", "manual_by_topic"),
}


def mismatches(endpoints: Endpoints) -> list[dict[str, str]]:
    """The `cause` and `detail` of each type or QoS mismatch that keeps a publisher from a subscriber."""
    return [
        {"cause": cause, "detail": detail}
        for publisher in endpoints.publishers
        for subscriber in endpoints.subscribers
        for cause, detail in _between(publisher, subscriber)
    ]


def silence(topic: str, endpoints: Endpoints, listened_sec: float) -> dict[str, str]:
    """The `cause` and `detail` for a topic on which nothing arrived in `listened_sec` seconds."""
    if not endpoints.publishers:
        return {"cause": "no_publisher", "detail": f"No node publishes {topic}."}
    nodes = ", ".join(sorted({end.node for end in endpoints.publishers}))
    detail = f"It is advertised by {nodes}, but nothing came in {listened_sec:g} s. "
    if any(end.qos for end in endpoints.publishers):
        detail += "Reins matched its QoS, so the publisher sends rarely, sends only on events, or is stuck."
    else:
        detail += (
            "The publisher may send rarely, be stuck, or be unreachable. This kind of connection does not "
            "show each node's type or QoS, so a mismatch cannot be ruled out."
        )
    return {"cause": "idle_publisher", "detail": detail}


def _between(publisher: Endpoint, subscriber: Endpoint) -> Iterator[tuple[str, str]]:
    def sentence(offered: object, asked: object) -> str:
        return (
            f"{publisher.node} offers {offered} but {subscriber.node} asks for {asked}, so it gets nothing."
        )

    if publisher.type and subscriber.type and publisher.type != subscriber.type:
        yield "type_mismatch", sentence(publisher.type, subscriber.type)
        return
    offer, demand = publisher.qos or {}, subscriber.qos or {}
    for policy, pair in _INCOMPATIBLE.items():
        if (offer.get(policy), demand.get(policy)) == pair:
            yield "qos_mismatch", sentence(f"{policy} {pair[0]}", pair[1])
    promised, needed = (float(side.get("deadline_sec", math.inf)) for side in (offer, demand))
    if promised > needed:
        offered = f"a deadline of {promised:g} s" if math.isfinite(promised) else "no deadline"
        yield "qos_mismatch", sentence(offered, f"one of {needed:g} s")
