"""What every stand-in has."""

from tests.rules.record import Port, Sheet

TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"


class Part:
    """A piece of a robot. It obeys whatever it is sent, at once, and has no command timeout."""

    kind: str

    def __init__(self, site, name, sensor=None, scan=None):
        self.site, self.graph = site, site.graph
        self.sheet = Sheet(f"{site.space}/{name}", self.kind, sensor, scan)
        self.graph.parts.append(self)

    def port(self, name, type_name, how, form, **limits):
        self.graph.record.ports[name] = Port(name, type_name, how, form, self.sheet, limits)

    def topic(self, node, name, type_name, form, on_message=lambda message: None, **limits):
        self.port(name, type_name, "topic", form, **limits)
        self.graph.subscribe(node, name, type_name, on_message)

    def service(self, node, name, type_name, form, handle, **limits):
        self.port(name, type_name, "service", form, **limits)
        self.graph.serve(node, name, type_name, handle)

    def action(self, node, name, type_name, form, on_goal, on_cancel, **limits):
        self.port(name, type_name, "action", form, **limits)
        self.port(f"{name}/cancel", "", "cancel", "cancel")
        self.graph.offer_action(node, name, type_name, on_goal, on_cancel)

    @property
    def is_slipping(self):
        """Whether something moves it that no stop holds, such as a slope."""
        return self.graph.has_fault("slipping", self.sheet.name)

    def advance(self, seconds):
        """Move on by so long. Returns whether it is moving now."""
        return False

    def drive_from_elsewhere(self):
        """Take a command from another node. Its own stop ends that."""


def vector(message, *path):
    """The x, y and z at a path. An omitted field is zero."""
    for key in path:
        message = message.get(key, {})
    return [message.get(axis, 0.0) for axis in "xyz"]


def seconds_of(duration):
    whole = duration.get("sec", duration.get("secs", 0))
    return whole + duration.get("nanosec", duration.get("nsecs", 0)) / 1e9
