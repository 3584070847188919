"""Logs made from arrays."""

from reins_mcp.bags.capture import CapturedTopic


def capture(**topics):
    """`name=(times, {field: values})` becomes the topic /name, with __ for a slash."""
    tracks = {}
    for name, (times, columns) in topics.items():
        track = tracks["/" + name.replace("__", "/")] = CapturedTopic("test")
        for index, time in enumerate(times):
            track.add(float(time), {field: float(values[index]) for field, values in columns.items()})
    return tracks


def codes(result):
    return [warning["code"] for warning in result["warnings"]]
