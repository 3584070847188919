"""Whether two targets may be one robot."""

from urllib.parse import urlsplit

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_DEFAULT_PORTS = {"ws": 80, "wss": 443, "ssh": 22, "yunji": 31001}


def may_be_same_robot(one: str, other: str) -> bool:
    """Whether two target URLs may reach the same robot. Host names are compared, not resolved.

    A host's ports are different robots, and so are a port's paths. `ssh://` reaches all that its host runs,
    except on loopback, where each port may be a tunnel to another machine.
    """
    first, second = urlsplit(one.lower()), urlsplit(other.lower())
    hosts = ["localhost" if each.hostname in _LOOPBACK else each.hostname for each in (first, second)]
    if not hosts[0] or hosts[0] != hosts[1]:
        return False
    if (first.scheme == "ssh") != (second.scheme == "ssh"):
        return hosts[0] != "localhost"
    ends = {(each.port or _DEFAULT_PORTS.get(each.scheme), each.path.rstrip("/")) for each in (first, second)}
    return len(ends) == 1


def is_within(name: str, namespace: str) -> bool:
    """Whether a name is a namespace, or lies under it. The empty namespace holds everything."""
    return not namespace or f"{name}/".startswith(f"{namespace}/")


def scopes_overlap(one: str, other: str) -> bool:
    """Whether one `Target.scope` contains the other, so that at one address they may be the same robot."""
    return is_within(one, other) or is_within(other, one)
