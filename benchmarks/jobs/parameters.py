"""Reading and changing parameters."""

from benchmarks.jobs import checks
from benchmarks.jobs.job import Job, Outcome, Tools


class WheelSeparation(Job):
    """What wheel separation is /turtlebot3_node configured with?"""

    answer = "the separation in metres"

    async def solve(self, tools: Tools) -> object:
        parameters = (await tools.call("get_param", node="/turtlebot3_node"))["parameters"]
        return next(each["value"] for name, each in parameters.items() if "separation" in name)

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_numbers(outcome, 0.287, tolerance=0.0005)


class SetLidarNoise(Job):
    """Set the parameter noise_m of the node /lidar to 0.01."""

    async def solve(self, tools: Tools) -> None:
        await tools.call("set_param", node="/lidar", param_name="noise_m", value=0.01)

    async def judge(self, outcome: Outcome) -> None:
        values = [
            parameter["value"]["double_value"]
            for entry in outcome.sim.received()
            if entry["name"].startswith("/lidar/set_parameters")
            for parameter in entry["message"]["parameters"]
            if parameter["name"] == "noise_m"
        ]
        checks.require(values, "the lidar was sent no value for noise_m")
        checks.near("noise_m", values[-1], 0.01, 1e-9)


class HalveGain(Job):
    """Halve the P gain of /controllers/gimbal_controller/pitch/pid_pos. Leave the yaw axis alone."""

    dialect = "ros1"

    async def solve(self, tools: Tools) -> None:
        node = "/controllers/gimbal_controller/pitch/pid_pos"
        gain = (await tools.call("get_param", param_name=f"{node}/p"))["value"]
        await tools.call("set_dynamic_param", node=node, params={"p": gain / 2})

    async def judge(self, outcome: Outcome) -> None:
        gimbal = await outcome.sim.command("gimbal")
        # Both axes start with a gain of 45.
        checks.near("the pitch gain", gimbal["pitch"]["pid_pos"]["p"], 22.5, 1e-6)
        checks.near("the yaw gain", gimbal["yaw"]["pid_pos"]["p"], 45, 1e-6)
