"""The format of a recording: its version, and the topics that Reins adds to the robot's own."""

FORMAT_VERSION = 1
METADATA = "reins"
"""The name of the MCAP metadata record that holds the version and says which command a file is of."""

EVENTS, EVENT_TYPE = "/reins/events", "reins/msg/Event"
NEAREST, NEAREST_TYPE = "/reins/nearest_obstacle", "reins/msg/NearestObstacle"
CLEARANCE, CLEARANCE_TYPE = "/reins/clearance", "reins/msg/Clearance"
PROBES, PROBE_TYPE = "/reins/obstacle_probes", "reins/msg/ObstacleProbe"
NOTICES, NOTICE_TYPE = "/reins/notices", "reins/msg/Notice"
SENT = "/reins/sent"
"""What Reins wrote to a name is under this prefix and that name."""
LOG = "/rosout"


def channel_key(topic: str, type_name: str) -> bytes:
    """Pack a topic and its type into the key that the buffer stores with each message."""
    return f"{type_name} {topic}".encode(errors="replace")


def split_key(key: bytes) -> tuple[str, str]:
    """Unpack a `channel_key` into its topic and its type."""
    type_name, _, topic = key.decode().partition(" ")
    return topic, type_name
