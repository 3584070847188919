"""The benchmark of everyday jobs: its list, its judges, and how it runs an agent."""

import asyncio
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from benchmarks.jobs import JOBS, agents, checks
from benchmarks.jobs.__main__ import main
from benchmarks.jobs.job import FailedError, Job, Outcome
from benchmarks.jobs.scoring import score
from tests.support.checkout import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.no_cover

JOB = {job.name: job for job in JOBS}


def replying(text):
    async def agent(attempt):
        return text

    return agent


def outcome_of(reply="", track=()):
    return Outcome(None, None, reply, list(track))


def test_there_are_fifty_jobs_each_with_a_prompt_a_judge_and_a_solution():
    assert len(JOBS) == len(JOB) == len({job.prompt("here") for job in JOBS}) == 50
    assert {type(job) for job in JOBS} == set(Job.__subclasses__())
    for job in JOBS:
        assert {"solve", "judge"} <= vars(type(job)).keys(), job.name
        assert "{" not in job.prompt("here"), job.name


def test_the_judges_import_nothing_of_reins():
    program = "import sys, benchmarks.jobs.scoring; sys.exit('reins_mcp' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_the_list_can_be_narrowed_to_jobs_and_topics(capsys):
    assert main(["--list", "--only", "docking", "--only", "turn_left"]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == ["turn_left", "dock_if_low", "leave_dock"]


@pytest.mark.parametrize(
    "words",
    [["--only", "fly"], ["--at-once", "0"], ["--agent", ""], ["--agent", "./missing"], ["--keep", "."]],
)
def test_a_bad_command_line_runs_nothing(words):
    with pytest.raises(SystemExit, match="2"):
        main(words)


@pytest.mark.parametrize("name", ["battery_level", "set_lidar_noise", "too_fast"])
async def test_a_reference_solution_passes(name, tmp_path):
    result = await score(JOB[name], agents.reference, tmp_path / name)
    assert (result.failure, result.calls) == (None, 1)
    assert result.text_bytes > 0


@pytest.mark.parametrize(
    ("name", "agent", "why"),
    [
        ("battery_level", agents.idle, "no line"),
        ("set_lidar_noise", agents.idle, "no value"),
        ("too_fast", agents.idle, "no line"),
        ("stop_base", agents.idle, "still moving"),
        ("battery_level", replying("Answer: 87"), "87, not 63"),
        ("too_fast", replying("Answer: 0.5 m/s"), "0.5, not 0.35"),
    ],
)
async def test_a_judge_fails_the_idle_agent_and_a_wrong_answer(name, agent, why, tmp_path):
    result = await score(JOB[name], agent, tmp_path / name)
    assert not result.passed
    assert not result.is_error
    assert why in result.failure


@pytest.mark.parametrize(
    "reply", ["Answer: 1.3, -0.7", "Answer: 9\nNo, wait.\n**Answer**: x = 1.31 m, y = \N{MINUS SIGN}.7 m.\n"]
)
def test_the_last_answer_is_read_from_prose(reply):
    checks.answers_numbers(outcome_of(reply), 1.3, -0.7, tolerance=0.05)


@pytest.mark.parametrize(
    "reply", ["", "1.3, -0.7", "Answer: 1.3, 0.7", "Answer: 1.3", "Answer: 1.3, -0.7 or 2"]
)
def test_wrong_missing_and_extra_numbers_fail(reply):
    with pytest.raises(FailedError):
        checks.answers_numbers(outcome_of(reply), 1.3, -0.7, tolerance=0.05)


def test_a_list_of_guessed_names_fails():
    checks.answers_names(outcome_of("Answer: `scan`."), {"/scan"})
    with pytest.raises(FailedError):
        checks.answers_names(outcome_of("Answer: /scan, /odom"), {"/scan"})


def test_points_must_be_visited_in_order():
    outcome = outcome_of(track=[{"x": x, "y": 0} for x in (0, 1, 2)])
    checks.visited(outcome, (1, 0), (2, 0))
    with pytest.raises(FailedError):
        checks.visited(outcome, (2, 0), (1, 0))


def test_a_command_is_scored_as_the_agent(capsys):
    agent = shlex.join([sys.executable, str(Path(__file__).with_name("tiny_agent.py")), "{mcp_config}"])
    status = main(["--agent", agent, "--only", "battery_level"])
    report = capsys.readouterr().out
    assert status == 0, report
    assert report.endswith("The agent passed 1 of 1.\n")


async def test_an_agent_fails_at_the_time_limit(tmp_path):
    result = await score(JOB["battery_level"], agents.command("sleep 600"), tmp_path / "job", 0.2)
    assert "time limit" in result.failure


async def test_an_agent_that_is_cut_short_leaves_no_child(tmp_path):
    attempt = agents.Attempt(JOB["battery_level"], {"env": {}}, tmp_path)
    attempt.folder.mkdir()
    running = asyncio.create_task(agents.command("sh -c 'sleep 600 & echo $!; wait'")(attempt))
    reply = tmp_path / "reply.txt"
    child = psutil.Process(int(await until(lambda: reply.exists() and reply.read_text())))
    running.cancel()
    await asyncio.wait([running])

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await until(has_ended, "the agent's child to end")
