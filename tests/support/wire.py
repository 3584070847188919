"""A network between a robot's namespace and a laptop's, by way of an access point in a third."""

import contextlib
import json
import subprocess
from typing import NamedTuple

from tests.support.ros import namespace

ROBOT_ADDRESS, LAPTOP_ADDRESS = "192.0.2.1", "192.0.2.2"


class Wire(NamedTuple):
    laptop: str
    access_point: str

    def to_laptop(self):
        """The `bytes` that a link of limited speed has carried, and the `backlog` in its buffer."""
        command = ["tc", "-n", self.access_point, "-json", "-stats", "qdisc", "show", "dev", "laptop"]
        return json.loads(subprocess.check_output(command))[0]


def inside(netns, *command, script):
    subprocess.run(["ip", "netns", "exec", netns, *command, "-"], input=script, text=True, check=True)


@contextlib.contextmanager
def wired_to(robot, mb_per_sec=None):
    """A link of limited speed buffers a second of data, as a cheap access point does.

    The buffer is not at the sender, because Linux keeps a connection from filling its own machine's queue.
    Both ends use CUBIC, as Ubuntu does. BBR, the default of some kernels, would leave the buffer empty.
    """
    with namespace() as laptop, namespace() as access_point:
        inside(access_point, "ip", "-batch", script="link add air up type bridge\n")
        for netns, port, address in ((laptop, "laptop", LAPTOP_ADDRESS), (robot, "robot", ROBOT_ADDRESS)):
            plug = f"link add {port} up master air type veth peer name wire netns {netns}\n"
            inside(access_point, "ip", "-batch", script=plug)
            route = "route replace 192.0.2.0/30 dev wire congctl cubic\n"
            inside(netns, "ip", "-batch", script=f"addr add {address}/30 dev wire\nlink set wire up\n{route}")
            if mb_per_sec:
                shaping = f"qdisc add dev {port} root tbf rate {mb_per_sec * 8}mbit burst 64k latency 1s\n"
                inside(access_point, "tc", "-batch", script=shaping)
        yield Wire(laptop, access_point)


def expose_loopback(robot):
    """Let the laptop reach the servers that listen on the robot's loopback, as the simulator does."""
    inside(robot, "sh", "-s", script="echo 1 > /proc/sys/net/ipv4/conf/wire/route_localnet")
    chain = "chain incoming { type nat hook prerouting priority 0; iifname wire dnat to 127.0.0.1; }"
    inside(robot, "nft", "-f", script=f"table ip exposed {{\n{chain}\n}}\n")
