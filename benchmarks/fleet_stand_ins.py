"""Light bases for `benchmarks.fleet`, each behind its own rosbridge. Orders are JSON lines on the input."""

import argparse
import asyncio
import functools
import json
import sys
import time

from websockets.frames import Frame, Opcode

from reins_mcp.sim import main
from reins_mcp.sim.bridge.encoding import to_json
from reins_mcp.sim.clock import Clock
from reins_mcp.sim.control import serve_control
from reins_mcp.sim.parts import PARTS
from reins_mcp.sim.simulation import Simulation
from tests.support.nodes.models import Vehicle

ODOMETRY_HZ = 20


class Cart:
    def __init__(self, options):
        self.sim = Simulation(options)
        self.node, self.moved = self.sim.node("/driver"), time.monotonic()
        self.vehicle, self.zero_at = Vehicle(self, "/driver", "/odom"), None
        self.node.subscribe("/cmd_vel", "geometry_msgs/msg/Twist", self.on_twist)

    def stream(self, node, topic, kind, read):
        self.node.stream(topic, "nav_msgs/msg/Odometry", ODOMETRY_HZ, functools.partial(self.read, read))

    def read(self, read):
        before, self.moved = self.moved, time.monotonic()
        self.vehicle.advance(self.moved - before)
        return read() | {"header": self.node.header("odom")}

    def on_twist(self, message):
        self.vehicle.on_twist(message)
        self.zero_at = None if self.vehicle.wz else self.zero_at or time.time()

    async def flood(self):
        """Repeat its last odometry as fast as Reins takes it."""
        (client,) = (each for each in self.sim.parts[-1]._clients if "/odom" in each.taps)
        frame = {"op": "publish", "topic": "/odom", "msg": self.node.publisher("/odom", "").last}
        frames = Frame(Opcode.TEXT, to_json(frame).encode()).serialize(mask=False) * 500
        while True:
            if not client.socket.transport.get_write_buffer_size():
                client.socket.transport.write(frames)
            await asyncio.sleep(0.005)

    def black_hole(self):
        """Its sockets stay open, and nothing more is read or sent."""
        bridge = self.sim.parts[-1]
        for client in bridge._clients:
            client.socket.transport.pause_reading()
            client.write = lambda *_: None
        for listener in bridge._server.sockets:
            asyncio.get_running_loop().remove_reader(listener.fileno())


async def serve(count):
    main.add_arguments(parser := argparse.ArgumentParser())
    options = parser.parse_args(["--port", "0", "--as", "ros1"])
    options.without = [name for name in PARTS if name not in ("rosapi", "rosbridge")]
    carts = [Cart(options) for _ in range(count)]
    print(json.dumps([await cart.sim.listen() for cart in carts]), flush=True)
    clocks = [asyncio.create_task(cart.sim.clock.run()) for cart in carts]

    def black_hole(first):
        for cart in carts[:first]:
            cart.black_hole()

    def flood(on):
        if on:
            clocks.append(asyncio.create_task(carts[0].flood()))
        else:
            clocks.pop().cancel()

    def state():
        return {
            "turning": [bool(cart.vehicle.wz) for cart in carts],
            "zero_at": [cart.zero_at for cart in carts],
        }

    await serve_control(
        {"state": state, "black_hole": black_hole, "flood": flood}, Clock(False, lambda *_: None)
    )
    for clock in clocks:
        clock.cancel()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
