import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from reins_mcp.errors import NotFoundError, ReinsError
from reins_mcp.worker import Worker, WorkerPool
from tests.support.processes import is_alive
from tests.support.waiting import until

HERE = "tests.test_worker"
calls = []


def remember(value):
    print("noise on the standard output", flush=True)
    calls.append(value)
    return calls


def refuse():
    raise NotFoundError("There is no x.", "Try y.", suggestions=["y"])


def linger(progress):
    progress(0.5, str(os.getpid()))
    time.sleep(600)


@pytest.fixture
async def worker(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    worker = Worker()
    yield worker
    await worker.close()


async def test_state_survives_calls_and_errors_and_nothing_reaches_stdout(worker, capfd):
    assert await worker.run(f"{HERE}:remember", 1) == [1]
    with pytest.raises(NotFoundError) as refusal:
        await worker.run(f"{HERE}:refuse")
    assert refusal.value.result() == NotFoundError("There is no x.", "Try y.", suggestions=["y"]).result()
    with pytest.raises(ReinsError, match="ValueError"):
        await worker.run("builtins:int", "x")
    assert await worker.run(f"{HERE}:remember", value=b"2" * 1_000_000) == [1, b"2" * 1_000_000]
    assert capfd.readouterr().out == ""


async def test_cancelling_kills_the_child_and_a_waiting_call_gets_a_new_one(worker):
    reports = []
    running = asyncio.create_task(worker.run(f"{HERE}:linger", progress=lambda *r: reports.append(r)))
    waiting = asyncio.create_task(worker.run("os:getpid"))
    [(fraction, pid)] = await until(lambda: reports)
    running.cancel()
    assert fraction == 0.5
    assert await waiting != int(pid)
    assert not is_alive(int(pid))


async def test_a_death_is_an_error_and_the_next_call_works(worker):
    with pytest.raises(ReinsError, match="ended with status 3"):
        await worker.run("os:_exit", 3)
    assert await worker.run("os:nice", 0) == min(19, os.nice(0) + 10)


async def test_a_busy_child_ends_when_its_parent_is_killed(worker):
    script = (
        "import asyncio; from reins_mcp.worker import Worker\n"
        f"asyncio.run(Worker().run('{HERE}:linger', progress=lambda _, pid: print(pid, flush=True)))"
    )
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", script, stdout=subprocess.PIPE)
    pid = int(await parent.stdout.readline())
    parent.kill()
    await until(lambda: not is_alive(pid), "the child to end")
    await parent.wait()


async def test_short_work_does_not_wait_behind_long_work_and_the_spare_worker_then_ends(worker, monkeypatch):
    monkeypatch.setattr("reins_mcp.worker._SPARE_IDLE_SEC", 0.1)
    pool, reports = WorkerPool(), []
    long = asyncio.create_task(pool.run(f"{HERE}:linger", progress=lambda _, pid: reports.append(int(pid))))
    await until(lambda: reports)
    spare = await pool.run("os:getpid")
    await until(lambda: not is_alive(spare), "the spare worker to end")
    assert is_alive(reports[0])
    await pool.close()
    with pytest.raises(ReinsError, match="cut short"):
        await long
