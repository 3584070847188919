"""Questions about the ROS graph."""

import re
from pathlib import Path

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Outcome, Tools
from tests.support.rig import Rig


class BatteryTopic(Job):
    """Which topic carries the state of the battery?"""

    answer = "the topic's name"

    async def solve(self, tools: Tools) -> object:
        return (await tools.call("list_topics", filter="BatteryState"))["topics"][0]["name"]

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_names(outcome, {"/battery_state"})


class OdometryRate(Job):
    """How often is /odom published?"""

    answer = "the rate in Hz"

    async def solve(self, tools: Tools) -> object:
        return (await tools.call("get_topic_info", topic="/odom"))["rate_hz"]

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_numbers(outcome, 50, tolerance=5)


class VelocitySubscriber(Job):
    """Which node listens to /cmd_vel?"""

    answer = "the node's name"
    dialect = "ros1"

    async def solve(self, tools: Tools) -> object:
        info = await tools.call("get_topic_info", topic="/cmd_vel")
        return ", ".join(subscriber["node"] for subscriber in info["subscribers"])

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_names(outcome, {"/turtlebot3_node"})


class LidarHeight(Job):
    """How high above base_link is the lidar's frame, base_scan?"""

    answer = "the height in metres"

    async def solve(self, tools: Tools) -> object:
        tree = await tools.call("get_tf_tree", source="base_scan", target="base_link")
        return tree["transform"]["translation"]["z"]

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_numbers(outcome, 0.122, tolerance=0.003)


class SilentTopic(Job):
    """I think that a sensor has stopped. Which of /odom, /scan, /joint_states and /battery_state is
    silent?"""

    answer = "the topic's name"
    silent = "/joint_states"

    async def set_up(self, sim: Rig, folder: Path) -> None:
        await sim.command("freeze", topic=self.silent, how="silent")

    async def solve(self, tools: Tools) -> object:
        topics = ("/odom", "/scan", "/joint_states", "/battery_state")
        rates = {topic: (await tools.call("get_topic_info", topic=topic))["rate_hz"] for topic in topics}
        return ", ".join(topic for topic, rate in rates.items() if not rate)

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_names(outcome, {self.silent})


class LoggedWarning(Job):
    """The robot logged a warning about its battery before I swapped it. What charge did the warning give?"""

    answer = "the charge in percent"
    warned_percent = 13

    async def set_up(self, sim: Rig, folder: Path) -> None:
        await sim.command("battery", percent=self.warned_percent)
        await sim.command("battery", percent=96)

    async def solve(self, tools: Tools) -> object:
        logs = (await tools.call("get_logs", level="warn", contains="battery"))["logs"]
        return ", ".join(number for log in logs for number in re.findall(r"([\d.]+)%", log["message"]))

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_numbers(outcome, self.warned_percent, tolerance=0.1)
