"""One small interface over rospy and rclpy, so that a test node is written once for both."""

import importlib
import os
import threading
import time

VERSION = int(os.environ["ROS_VERSION"])
if VERSION == 1:
    import rospy
else:
    import rclpy
    from rclpy.callback_groups import ReentrantCallbackGroup
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


def load(name, kind="msg"):
    package, _, leaf = name.partition("/")
    return getattr(importlib.import_module(f"{package}.{kind}"), leaf)


def plain(value):
    """A message as JSON's types."""
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if hasattr(value, "secs"):
        return {"secs": value.secs, "nsecs": value.nsecs}
    if hasattr(value, "_slot_types"):
        return {name: plain(getattr(value, name)) for name in value.__slots__}
    if hasattr(value, "tolist"):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple | bytes) else value


def stamp(seconds):
    whole, nano = divmod(round(seconds * 1e9), 10**9)
    if VERSION == 1:
        return rospy.Time(whole, nano)
    return load("builtin_interfaces/Time")(sec=whole, nanosec=nano)


class Node:
    """Callbacks run in other threads. On ROS 2, `ros` is the rclpy node."""

    def __init__(self, name):
        if VERSION == 1:
            rospy.init_node(name, disable_signals=True, disable_rostime=True)
            return
        rclpy.init()
        space, _, leaf = name.rpartition("/")
        self.ros = rclpy.create_node(leaf, namespace=space)
        self.group = ReentrantCallbackGroup()
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.ros)
        threading.Thread(target=self.executor.spin, daemon=True).start()

    def publisher(self, topic, type_name, latched=False, best_effort=False, depth=10):
        if VERSION == 1:
            return rospy.Publisher(topic, load(type_name), queue_size=depth, latch=latched, tcp_nodelay=True)
        return self.ros.create_publisher(load(type_name), topic, _qos(depth, latched, best_effort))

    def withdraw(self, publisher):
        if VERSION == 1:
            publisher.unregister()
        else:
            # The executor removes it, because its thread dies if a publisher goes while it prepares to wait.
            task = self.executor.create_task(self.ros.destroy_publisher, publisher)
            while not task.done():
                time.sleep(0.005)

    def listeners(self, publisher):
        return publisher.get_num_connections() if VERSION == 1 else publisher.get_subscription_count()

    def subscribe(self, topic, type_name, callback, latched=False):
        if VERSION == 1:
            return rospy.Subscriber(topic, load(type_name), callback, tcp_nodelay=True)
        return self.ros.create_subscription(load(type_name), topic, callback, _qos(200, latched, False))

    def service(self, name, type_name, handler, delay_sec=0):
        """`handler(request)` gives the response's fields, which are sent after the delay."""
        kind = load(type_name, "srv")

        def blocking(request):
            fields = handler(request)
            time.sleep(delay_sec)
            return kind._response_class(**fields)

        async def waiting(request, response):
            fields = handler(request)
            await self.sleep(delay_sec)
            return kind.Response(**fields)

        if VERSION == 1:
            return rospy.Service(name, kind, blocking)
        return self.ros.create_service(kind, name, waiting, callback_group=self.group)

    async def sleep(self, seconds):
        """For a coroutine of rclpy's executor."""
        if seconds:
            future = rclpy.Future(executor=self.executor)
            timer = self.ros.create_timer(seconds, lambda: future.set_result(None), self.group)
            await future
            self.ros.destroy_timer(timer)

    def warn(self, text):
        (rospy.logwarn if VERSION == 1 else self.ros.get_logger().warning)(text)

    def leave(self):
        """Say goodbye to the graph, and end the process."""
        if VERSION == 1:
            rospy.signal_shutdown("done")
        else:
            self.executor.shutdown(1)
            self.ros.destroy_node()
        os._exit(0)


def _qos(depth, latched, best_effort):
    return QoSProfile(
        depth=depth,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        reliability=ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE,
    )
