"""The models of models.py on real ROS 1 or ROS 2: stand_in.py LOG PARTS. Orders are JSON lines on its input.

A process of ROS 1 is one node, so there it has the name that the models ask for first.
"""

import copy
import json
import os
import sys
import threading
import time
import traceback
from pathlib import Path

from anyros import VERSION, Node, load, plain, stamp
from models import World

PERIOD_SEC = 0.025


def fill(message, fields):
    for name, value in fields.items():
        if name == "header":
            message.header.stamp = stamp(time.time())
        if isinstance(value, dict):
            fill(getattr(message, name), value)
        else:
            setattr(message, name, value)
    return message


class Host:
    version = VERSION

    def __init__(self, log, parts):
        self.log_path, self.lock = Path(log), threading.RLock()
        self.nodes, self.topics, self.streams, self.kept = {}, [], [], []
        with self.lock:
            self.world = World(self, parts)
        threading.Thread(target=self.run, daemon=True).start()

    def node(self, name):
        first = next(iter(self.nodes.values()), None)
        if first is None:
            self.nodes[name] = Node(name[1:])
        elif VERSION == 1:
            return first
        elif name not in self.nodes:
            self.nodes[name] = node = copy.copy(first)
            space, _, leaf = name.rpartition("/")
            node.ros = sys.modules["rclpy"].create_node(leaf, namespace=space, enable_rosout=False)
            node.executor.add_node(node.ros)
        return self.nodes[name]

    def receiver(self, name, callback, logged=True):
        def receive(message):
            with self.lock:
                self.world.catch_up()
                answer = callback(plain(message))
                if logged:
                    with self.log_path.open("a") as file:
                        print(
                            json.dumps({"t": time.time(), "name": name, "message": plain(message)}), file=file
                        )
                return answer

        return receive

    def subscribe(self, node, topic, kind, callback, logged=True):
        self.topics.append(topic)
        self.node(node).subscribe(topic, kind, self.receiver(topic, callback, logged))

    def stream(self, node, topic, kind, read):
        self.topics.append(topic)
        self.streams.append((self.node(node).publisher(topic, kind), load(kind), read))

    def clock(self, node):
        self.stream(node, "/clock", "rosgraph_msgs/Clock", lambda: {"clock": stamp(time.time())})
        self.parameters("", {"use_sim_time": True} if VERSION == 1 else {})

    def service(self, node, name, kind, handle):
        is_list = name.endswith("/list_controllers")

        def answer(request):
            fields = handle(request)
            return {"controller": list(map(controller_state, fields["controller"]))} if is_list else fields

        self.node(node).service(name, kind, self.receiver(name, answer, logged=not is_list))

    def parameters(self, node, values):
        for name, value in values.items():
            if VERSION == 1:
                sys.modules["rospy"].set_param(f"{node}/{name}", value)
            else:
                self.node(node).ros.declare_parameter(name, value)

    def describe(self, space, urdf):
        if VERSION == 1:
            self.parameters(space, {"robot_description": urdf})
        else:
            node = self.node(f"{space}/robot_state_publisher")
            self.kept.append(node.publisher(f"{space}/robot_description", "std_msgs/String", latched=True))
            self.kept[-1].publish(load("std_msgs/String")(data=urdf))

    def follow(self, node, action, begin):
        serve = self.follow_ros1 if VERSION == 1 else self.follow_ros2
        self.kept.append(serve(self.node(node), action, self.receiver(action, begin)))

    def follow_ros1(self, node, action, begin):
        import actionlib

        def execute(goal):
            motion = begin(goal)
            while not motion.is_over and not server.is_preempt_requested():
                time.sleep(PERIOD_SEC)
            (server.set_succeeded if self.end(motion) else server.set_preempted)()

        kind = load("control_msgs/FollowJointTrajectoryAction")
        server = actionlib.SimpleActionServer(action, kind, execute, False)
        server.start()
        return server

    def follow_ros2(self, node, action, begin):
        from rclpy.action import ActionServer, CancelResponse

        async def execute(handle):
            motion = begin(handle.request)
            while not motion.is_over and not handle.is_cancel_requested:
                await node.sleep(PERIOD_SEC)
            (handle.succeed if self.end(motion) else handle.canceled)()
            return kind.Result()

        kind = load("control_msgs/FollowJointTrajectory", "action")
        options = {"cancel_callback": lambda _: CancelResponse.ACCEPT, "callback_group": node.group}
        return ActionServer(node.ros, kind, action, execute, **options)

    def end(self, motion):
        """Halt a motion, and say whether it had ended by itself."""
        with self.lock:
            was_over = motion.is_over
            motion.halt()
            return was_over

    def run(self):
        while True:
            for publisher, kind, read in self.streams:
                with self.lock:
                    self.world.catch_up()
                    message = fill(kind(), read())
                publisher.publish(message)
            time.sleep(PERIOD_SEC)

    def obey(self, op, **arguments):
        with self.lock:
            if op == "graph":
                return {"nodes": list(self.nodes), "topics": self.topics}
            if op == "clear":
                self.log_path.write_text("")
                return {}
            assert op == "model", op
            return self.world.order(**arguments)


def controller_state(fields):
    message = fill(load("controller_manager_msgs/ControllerState")(), fields)
    if VERSION == 1:
        claim = load("controller_manager_msgs/HardwareInterfaceResources")
        message.claimed_resources = [claim(**each) for each in message.claimed_resources]
    return message


def main():
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    host = Host(sys.argv[1], json.loads(sys.argv[2]))
    for line in sys.stdin:
        try:
            answer = host.obey(**json.loads(line)) or {}
        except Exception:
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main()
