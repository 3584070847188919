"""The simulator with the extras of the real test robots (nodes/robot.py, nodes/worker.py).

Reins does not bring the action's type along, just as it would not bring a user's own.
"""

import argparse
import asyncio
import sys

from reins_mcp.errors import RobotError
from reins_mcp.sim import main
from reins_mcp.sim.part import Part
from reins_mcp.sim.ros.geometry import transform
from reins_mcp.sim.ros.parameters import Parameter
from reins_mcp.sim.ros.reconfigure import Reconfigure
from tests.support.nodes.fleet import PUBLISHED, SUBSCRIBED

ABORTS, STUBBORN = 13, 77


class Worker(Part):
    def start(self):
        node = self.node = self.sim.node("/robot")
        node.subscribe("/chatter", "std_msgs/msg/String", lambda message: None)
        node.service("/enable", "std_srvs/srv/SetBool", lambda request: {"success": True, "message": "done"})
        retries = Parameter("retries", 3, on_change=lambda value: retries.set(3))
        parameters = [Parameter("max_speed", 0.5, "In m/s", (0.0, 2.0)), retries]
        if self.sim.ros_version == 1:
            Reconfigure(node, "/robot", parameters)
            node.graph.parameter_server.declare("/plain", {"gains": [1.0, 2.0], "label": "left"})
        else:
            for parameter in (
                *parameters,
                Parameter("gains", [1.0, 2.0]),
                Parameter("serial", "A1", read_only=True),
            ):
                node.parameters.declare(parameter)
        node.action("/count", self.define(node.graph.definitions), self.count, self.refuse)

    def define(self, definitions):
        if self.sim.ros_version == 2:
            definitions.add(
                "test_msgs/action/Fibonacci", "int32 order\n---\nint32[] sequence\n---\nint32[] sequence"
            )
            return "test_msgs/action/Fibonacci"
        definitions.add("actionlib/action/Test", "int32 goal\n---\nint32 result\n---\nint32 feedback")
        for part in ("Goal", "Result", "Feedback"):
            tag = "GoalID goal_id" if part == "Goal" else "GoalStatus status"
            definitions.add(f"actionlib/msg/Test{part}", f"int32 {part.lower()}")
            wrapper = f"std_msgs/Header header\nactionlib_msgs/{tag}\nactionlib/Test{part} {part.lower()}"
            definitions.add(f"actionlib/msg/TestAction{part}", wrapper)
        return "actionlib/action/Test"

    def refuse(self, request):
        return "negative" if min(request.values()) < 0 else None

    async def count(self, goal):
        (last,) = goal.request.values()
        for number in range(last):
            goal.feedback({"feedback": number} if self.sim.ros_version == 1 else {"sequence": [number]})
            try:
                await asyncio.sleep(0.1 if last != ABORTS else 0)
            except asyncio.CancelledError:
                if last != STUBBORN:
                    raise
        if last == ABORTS:
            raise RobotError("unlucky")
        return {"result": last} if self.sim.ros_version == 1 else {"sequence": [last]}

    def control_commands(self):
        return {
            "warn": lambda text: self.node.log("warn", text),
            "static": self.static,
            "join": self.join,
            "lose_action": lambda: self.node.graph.actions.pop("/count") and None,
            "listen": self.overhear,
            "stream": self.stream,
            "slow_service": self.offer_slow_service,
        }

    def offer_slow_service(self, name, seconds):
        async def answer(request):
            await asyncio.sleep(seconds)
            return {"success": True}

        self.node.service(name, "std_srvs/srv/Trigger", answer)

    def overhear(self, topic, type):  # noqa: A002
        self.node.subscribe(topic, type.replace("/", "/msg/"), lambda message: None)

    def join(self, name):
        node = self.sim.node(f"/{name}/driver")
        for topic, kind in PUBLISHED.items():
            node.publisher(f"/{name}/{topic}", kind.replace("/", "/msg/"))
        for topic, kind in SUBSCRIBED.items():
            node.subscribe(f"/{name}/{topic}", kind.replace("/", "/msg/"), print)

    def static(self, child):
        self.sim.node(f"/{child}_mount").static_transforms(transform("base_link", child, (0.1, 0.0, 0.3)))

    def stream(self, topic, rate_hz, best_effort=False, **ignored):
        self.node.stream(topic, "std_msgs/msg/Float64", rate_hz, lambda: {"data": 1.0}, best_effort)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    main.add_arguments(parser)
    sys.exit(main.run(parser.parse_args(), [Worker]))
