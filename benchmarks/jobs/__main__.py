"""Score the reference solutions, or any agent, on everyday jobs in the simulator. See docs/scoring.md."""

import argparse
import asyncio
import contextlib
import os
import shlex
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.jobs import JOBS, agents
from benchmarks.jobs.job import Job
from benchmarks.jobs.scoring import TIME_LIMIT_SEC, Score, score


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    """The command line, with the chosen `jobs`."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.jobs", description=__doc__)
    who = parser.add_mutually_exclusive_group()
    who.add_argument(
        "--agent",
        metavar="COMMAND",
        help="score this command. It gets the prompt on standard input, and the path of an MCP client "
        f"configuration in ${agents.CONFIG_VARIABLE} and in place of {agents.CONFIG_PLACEHOLDER}",
    )
    who.add_argument("--idle", action="store_true", help="score an agent that does nothing: it must get 0")
    parser.add_argument("--only", metavar="NAME", action="append", help="this job or topic; repeatable")
    parser.add_argument("--list", action="store_true", help="print the jobs and their prompts")
    parser.add_argument("--at-once", metavar="N", type=int, default=2, help="jobs at the same time (2)")
    parser.add_argument(
        "--time-limit", metavar="SEC", type=float, default=TIME_LIMIT_SEC, help="for each job (%(default)g)"
    )
    parser.add_argument(
        "--keep", metavar="FOLDER", type=Path, help="keep each job's files in this new folder"
    )
    given = parser.parse_args(words)
    only = set(given.only or ())
    if unknown := only - {name for job in JOBS for name in (job.name, job.topic)}:
        parser.error(f"there is no job or topic {', '.join(sorted(unknown))}; --list prints them")
    if given.at_once < 1 or not given.time_limit > 0:
        parser.error("--at-once and --time-limit must be above 0")
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} exists; give --keep a new folder")
    if given.agent is not None:
        try:
            program, *arguments = shlex.split(given.agent)
        except ValueError:
            parser.error("the command of --agent is empty, or has an unclosed quotation")
        if not (found := shutil.which(program)):
            parser.error(f"there is no program {program!r}")
        # The agent runs in another folder.
        given.agent = shlex.join([os.fspath(Path(found).absolute()), *arguments])
    given.jobs = [job for job in JOBS if not only or only & {job.name, job.topic}]
    return given


def row(result: Score) -> str:
    """One job's line of the report."""
    counts = "" if result.calls is None else f"{result.calls:3} calls {result.text_bytes:6} bytes "
    verdict = "pass" if result.passed else "ERROR" if result.is_error else "FAIL"
    return f"{verdict:6}{result.job.name:24}{counts}{result.seconds:4.0f} s  {result.failure or ''}".rstrip()


def summary(who: str, scores: Sequence[Score]) -> str:
    """The score, and the calls and the text if they were counted."""
    lines = [f"{who} passed {sum(each.passed for each in scores)} of {len(scores)}."]
    for title, field in (("Calls", "calls"), ("Bytes of result text", "text_bytes")):
        counts = {each.job.name: count for each in scores if (count := getattr(each, field)) is not None}
        if any(counts.values()):
            largest = max(counts, key=counts.__getitem__)
            lines.append(
                f"{title}: {sum(counts.values())} in total, median {statistics.median(counts.values()):g}, "
                f"largest {counts[largest]} ({largest})."
            )
    return "\n".join(lines)


async def score_all(given: argparse.Namespace, agent: agents.Agent, root: Path) -> list[Score]:
    """Score the chosen jobs, and print each as it ends."""
    turns = asyncio.Semaphore(given.at_once)

    async def run(job: Job) -> Score:
        async with turns:
            result = await score(job, agent, root / job.name, given.time_limit)
        print(row(result), flush=True)
        return result

    return await asyncio.gather(*map(run, given.jobs))


def main(words: Sequence[str] | None = None) -> int:
    """Returns 1 if a job failed, or with `--idle` if one passed or had an error."""
    given = parse(words)
    if given.list:
        for job in given.jobs:
            print(f"{job.name} ({job.topic}, {job.dialect}): {job.prompt('FOLDER')}")
        return 0
    if given.agent:
        who, agent = "The agent", agents.command(given.agent)
    elif given.idle:
        who, agent = "The idle agent", agents.idle
    else:
        who, agent = "The reference solutions", agents.reference
    with contextlib.nullcontext(given.keep) if given.keep else tempfile.TemporaryDirectory() as root:
        scores = asyncio.run(score_all(given, agent, Path(root).resolve()))
    print(summary(who, scores))
    return int(any(each.is_error or each.passed == given.idle for each in scores))


if __name__ == "__main__":
    sys.exit(main())
