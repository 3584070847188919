"""Record what a release offers and stores, for the tests in tests/released to hold later code to.

Run it in a checkout of the release: `uv run python -m scripts.record_release`.
"""

import argparse
import asyncio
import functools
import json
import logging
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.released import recordings
from tests.released.shapes import common_shape
from tests.released.state import write_state
from tests.support.checkout import ROOT

# Only the keys that every run gives are recorded. Runs overlap, so that their timing differs.
RUNS = 3
RUNS_AT_ONCE = 3


def released_commit(revision):
    git = ["git", "-C", str(ROOT)]
    if subprocess.run([*git, "diff", "--quiet", revision, "--", "src", "uv.lock"]).returncode:
        sys.exit(f"The code in this checkout is not that of {revision}.")
    return subprocess.check_output(
        [*git, "rev-parse", "--short=7", f"{revision}^{{commit}}"], text=True
    ).strip()


async def observe_all(scratch):
    turn = asyncio.Semaphore(RUNS_AT_ONCE)

    async def run(observe):
        async with turn:
            return await observe(Path(tempfile.mkdtemp(dir=scratch)))

    async def agreed(observe):
        runs = await asyncio.gather(*(run(observe) for _ in range(RUNS)))
        return functools.reduce(common_shape, runs)

    found = await asyncio.gather(*map(run, recordings.INPUTS), *map(agreed, recordings.OUTPUTS))
    return dict(zip((*recordings.INPUTS, *recordings.OUTPUTS), found, strict=True))


def left_out(found):
    """What the release lists or documents, and no program uses."""
    listed = {key for observe in recordings.INPUTS for key in found[observe]}
    used = {key for observe in recordings.OUTPUTS for key in found[observe]}
    offered = {key.partition(": ")[2] for key in listed if ": " in key and ": prompt " not in key}
    documented = set(re.findall(r"(?m)^### (\w+)$", (ROOT / "docs/tools.md").read_text("utf-8")))
    variables = re.findall(r"(?m)^\| `([A-Z_]+)` \|", (ROOT / "docs/settings.md").read_text("utf-8"))
    return [
        *(f"a listing that has {name} (listings.py)" for name in sorted(documented - offered)),
        *(
            f"a use of {name} (programs.py)"
            for name in sorted(offered - {key.partition("(")[0] for key in used})
        ),
        *(
            f"a use of {name} (settings.py)"
            for name in variables
            if not any(f"{name}=" in key for key in used)
        ),
    ]


def write_lines(path, entries):
    """One entry a line keeps the file short, and two releases easy to compare."""
    dump = functools.partial(json.dumps, ensure_ascii=False, separators=(",", ":"))
    lines = ",\n".join(f"{dump(key)}: {dump(value)}" for key, value in entries.items())
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


async def record(scratch, release):
    found = await observe_all(scratch)
    if missing := left_out(found):
        sys.exit("Nothing was recorded. Add to tests/released:\n" + "\n".join(missing))
    for observe, entries in found.items():
        write_lines(recordings.file_of(release, observe), entries)
    write_lines(release / "state.json", await write_state(scratch / "state", release / "state"))
    for path in release.rglob("*.json*"):
        if any(f"{folder}/" in path.read_text("utf-8") for folder in (scratch, ROOT)):
            sys.exit(f"Nothing was recorded: {path.relative_to(release)} holds a path of this machine.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision", nargs="?", default="HEAD", help="the release (default: HEAD)")
    destination = recordings.FOLDER / released_commit(parser.parse_args().revision)
    if destination.exists():
        sys.exit(f"{destination.relative_to(ROOT)} exists, and a recording is never replaced.")
    # The client warns of each call of an alias, because it is not listed.
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, destination.name)
        draft.mkdir()
        asyncio.run(record(Path(scratch), draft))
        shutil.copytree(draft, destination)
    print(f"Recorded {destination.relative_to(ROOT)}.")


if __name__ == "__main__":
    main()
