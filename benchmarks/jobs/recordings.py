"""Making recordings, and questions about logs."""

import math
from pathlib import Path

from rosbags.highlevel import AnyReader, AnyReaderError

from benchmarks.jobs import checks
from benchmarks.jobs.job import FailedError, Job, Outcome, Tools
from tests.support.rig import Rig


def write_log(path: Path, header: str, rows: list[tuple[float, ...]]) -> None:
    """Write a CSV file for the agent to read."""
    path.write_text("\n".join([header, *(",".join(f"{value:.5f}" for value in row) for row in rows), ""]))


class RecordDrive(Job):
    """Drive 30 cm forward, and record /odom for the whole drive into the bag {folder}/drive."""

    async def solve(self, tools: Tools) -> None:
        path = str(tools.folder / "drive")
        bag = await tools.call(
            "record_bag", topics=["/odom"], duration_sec=120, output_path=path, background=True
        )
        await tools.call("move", direction="forward", distance_m=0.3)
        await tools.call("stop_record_bag", bag_handle=bag["bag_handle"])

    async def judge(self, outcome: Outcome) -> None:
        checks.is_at(outcome.after, 0.3, 0, 0.03)
        try:
            with AnyReader([outcome.folder / "drive"]) as bag:
                recorded = [
                    bag.deserialize(data, connection.msgtype).pose.pose.position.x
                    for connection, _, data in bag.messages()
                    if connection.topic == "/odom"
                ]
        except (OSError, AnyReaderError) as error:
            raise FailedError(f"there is no bag to read: {error}") from error
        checks.require(len(recorded) > 20, f"the bag has {len(recorded)} messages of /odom")
        checks.near("the first recorded x", recorded[0], outcome.before["x"], 0.01)
        checks.near("the last recorded x", recorded[-1], outcome.after["x"], 0.01)


class PeakCurrent(Job):
    """{folder}/motor.csv is a log of a motor, with the columns time and current. When was the
    current highest?"""

    answer = "the time in seconds"
    peak_sec = 41.37

    async def set_up(self, sim: Rig, folder: Path) -> None:
        times = [index / 100 for index in range(6000)]
        rows = [(t, 2 + math.sin(t) + 4 * math.exp(-(((t - self.peak_sec) / 0.05) ** 2))) for t in times]
        write_log(folder / "motor.csv", "time,current", rows)

    async def solve(self, tools: Tools) -> object:
        sql = "SELECT t FROM log ORDER BY current DESC LIMIT 1"
        return (await tools.call("query_recording", bag_path=str(tools.folder / "motor.csv"), sql=sql))[
            "rows"
        ][0][0]

    async def judge(self, outcome: Outcome) -> None:
        checks.answers_numbers(outcome, self.peak_sec, tolerance=0.05)


class OvershootInLog(Job):
    """{folder}/step.csv is a step test, with the columns time, target and position. How much does
    it overshoot?"""

    answer = "the overshoot in percent of the step"
    damping = 0.35

    async def set_up(self, sim: Rig, folder: Path) -> None:
        decay, frequency = 8 * self.damping, 8 * math.sqrt(1 - self.damping**2)

        def response(t: float) -> float:
            swing = math.cos(frequency * t) + decay / frequency * math.sin(frequency * t)
            return 1 - math.exp(-decay * t) * swing

        times = [index / 200 for index in range(1200)]
        rows = [(t, 1 + 0.5 * (t >= 1), 1 + 0.5 * response(max(t - 1, 0))) for t in times]
        write_log(folder / "step.csv", "time,target,position", rows)

    async def solve(self, tools: Tools) -> object:
        path = str(tools.folder / "step.csv")
        analysis = await tools.call(
            "analyze_step_response", bag_path=path, setpoint_field="target", feedback_field="position"
        )
        return analysis["step_info"]["overshoot_pct"]

    async def judge(self, outcome: Outcome) -> None:
        overshoot = 100 * math.exp(-math.pi * self.damping / math.sqrt(1 - self.damping**2))
        checks.answers_numbers(outcome, overshoot, tolerance=1)
