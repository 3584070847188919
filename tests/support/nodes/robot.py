"""The test robot for real ROS 1 and ROS 2: robot.py LOG. It takes orders as JSON lines on its input."""

import json
import os
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

from anyros import VERSION, Node, load, plain, stamp
from base import Base
from fleet import PUBLISHED, SUBSCRIBED
from worker import serve


class Robot:
    def __init__(self, log):
        self.log_path = Path(log)
        self.log_lock = threading.Lock()
        self.heard_rival = threading.Event()
        self.companions = {}
        self.extra, self.fleet = [], []
        self.round = self.streamed = 0
        self.node = Node("robot")
        self.base = Base(self.node, self.log)
        self.servers = serve(self.node, self.log)
        self.node.service("/slow", "std_srvs/Trigger", self.logged("/slow", success=True), delay_sec=3)
        self.node.service("/enable", "std_srvs/SetBool", self.logged("/enable", success=True, message="done"))
        self.node.subscribe("/chatter", "std_msgs/String", lambda message: self.log("/chatter", message))

    def log(self, name, message):
        line = json.dumps({"t": time.time(), "name": name, "message": plain(message)})
        with self.log_lock, self.log_path.open("a") as file:
            file.write(line + "\n")
        self.heard_rival.set()

    def logged(self, name, **response):
        return lambda request: self.log(name, request) or response

    def op_reset(self):
        self.op_rival(None)
        self.op_static(None)
        self.round += 1
        if self.base.clock_offset and VERSION == 1:
            sys.modules["rospy"].delete_param("/use_sim_time")
        self.base.clock_offset = 0.0
        while self.extra:
            publisher, thread = self.extra.pop()
            thread.join()
            self.node.withdraw(publisher)
        self.base.reset()
        with self.log_lock:
            self.log_path.write_text("")

    def op_state(self):
        return self.base.state()

    def op_freeze(self, topic, how):
        self.base.frozen[topic] = how

    def op_scan(self, ranges):
        self.base.ranges = ranges

    def op_jump(self, x):
        self.base.odometry_error += x

    def op_stall(self, on):
        with self.base.lock:
            self.base.state()
            self.base.stalled = on

    def op_battery(self, percent):
        self.base.percent = float(percent)

    def op_rival(self, vx):
        self.heard_rival.clear()
        self.companion("rival", vx)
        assert vx is None or self.heard_rival.wait(25), "the rival did not start"

    def op_static(self, child):
        """Another node publishes a frame on /tf_static."""
        self.companion("static", child)

    def companion(self, role, argument):
        if role in self.companions:
            self.companions.pop(role).communicate()
        if argument is not None:
            command = [sys.executable, Path(__file__).with_name("companion.py"), role, str(argument)]
            self.companions[role] = subprocess.Popen(command, stdin=subprocess.PIPE)

    def op_listen(self, topic, type, latched=False):  # noqa: A002
        """Log another topic, for good."""
        self.node.subscribe(topic, type, lambda message: self.log(topic, message), latched)

    def op_join(self, name):
        """Add the topics of one more robot, for good."""
        self.fleet += [self.node.publisher(f"/{name}/{topic}", kind) for topic, kind in PUBLISHED.items()]
        self.fleet += [self.node.subscribe(f"/{name}/{t}", kind, print) for t, kind in SUBSCRIBED.items()]

    def op_warn(self, text):
        self.node.warn(text)

    def op_stream(
        self, topic, rate_hz, count=10**9, image=None, best_effort=False, patient=True, exact=False
    ):
        """Publish numbered Float64s, or images of `[width, height]`; if patient, once subscribed to.

        If exact, it makes up for lost time, and so keeps its rate on a busy machine.
        """

        def message(number):
            if image is None:
                return load("std_msgs/Float64")(data=float(number))
            picture = load("sensor_msgs/Image")(width=image[0], height=image[1], encoding="rgb8")
            picture.step, picture.data = image[0] * 3, bytes([number % 256]) * (image[0] * image[1] * 3)
            return picture

        type_name = "std_msgs/Float64" if image is None else "sensor_msgs/Image"
        depth = 30 if image else 5000 if VERSION == 1 else 400
        publisher = self.node.publisher(topic, type_name, best_effort=best_effort, depth=depth)
        self.repeat(publisher, message, rate_hz, count, patient, exact)

    def op_streamed(self):
        return {"count": self.streamed}

    def op_clock(self, start):
        """Run on simulated time from this instant on."""
        self.base.clock_offset = start - time.time()
        if VERSION == 1:
            sys.modules["rospy"].set_param("/use_sim_time", True)
        clock, publisher = load("rosgraph_msgs/Clock"), self.node.publisher("/clock", "rosgraph_msgs/Clock")
        self.repeat(publisher, lambda _: clock(clock=stamp(self.base.now())), 100, 10**9, patient=False)

    def repeat(self, publisher, message, rate_hz, count, patient, exact=False):
        def run(this_round):
            while patient and self.round == this_round and not self.node.listeners(publisher):
                time.sleep(0.02)
            time.sleep(0.5 if patient else 0)
            began = time.monotonic()
            for number in range(count):
                if self.round != this_round:
                    return
                publisher.publish(message(number))
                self.streamed += 1
                now, period = time.monotonic(), 1 / rate_hz
                time.sleep(max(began + (number + 1) * period - now, 0) if exact else period - now % period)

        self.extra.append((publisher, threading.Thread(target=run, args=(self.round,), daemon=True)))
        self.extra[-1][1].start()


def main():
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    robot = Robot(sys.argv[1])
    for line in sys.stdin:
        order = json.loads(line)
        try:
            answer = getattr(robot, f"op_{order.pop('op')}")(**order) or {}
        except Exception:
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer), file=answers)
    robot.op_reset()
    robot.node.leave()


if __name__ == "__main__":
    main()
