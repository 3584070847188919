"""Reins as it is installed: away from the checkout, and started with no environment, as clients start it."""

import json
import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import version

import pytest

from reins_mcp.cli import make_parser
from reins_mcp.settings.sections import MODES_BY_STRICTNESS
from tests.support.checkout import ROOT, UV, tool_folders

pytestmark = pytest.mark.timeout(400)


def run(*argv, cwd, env=None):
    done = subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_demo(output):
    assert float(re.search(r"([\d.]+) m by odometry", output)[1]) == pytest.approx(1, abs=0.01)
    assert "SAFETY_REJECTED: A speed of 100 m/s" in output
    assert "measured at rest" in output


def test_the_wheel_holds_the_whole_package_and_runs_the_demo(tmp_path):
    run(UV, "build", "--out-dir", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    files = [path for path in (ROOT / "src").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    with zipfile.ZipFile(wheel) as archive:
        assert {str(path.relative_to(ROOT / "src")) for path in files} <= set(archive.namelist())

    installing = {**os.environ, **tool_folders(tmp_path)}
    run(UV, "tool", "install", "--python", sys.executable, wheel, cwd=tmp_path, env=installing)
    check_demo(run(tmp_path / "bin/reins-mcp", "demo", cwd=tmp_path, env={}))


def test_uvx_runs_the_demo_from_a_repository(tmp_path, home):
    # A repository of the files as they are now, committed or not.
    repository = tmp_path / "reins.git"
    run("git", "init", "--bare", repository, cwd=tmp_path)
    git = ["git", "--git-dir", repository, "--work-tree", ROOT]
    run(*git, "add", "--all", cwd=ROOT)
    author = ["-c", "user.name=tests", "-c", "user.email=tests@example.com", "-c", "commit.gpgsign=false"]
    run(*git, *author, "commit", "--message", "All", cwd=ROOT)

    cache = run(UV, "cache", "dir", cwd=tmp_path).strip()
    uvx = [UV.with_name("uvx"), "--cache-dir", cache, "--python", sys.executable]
    command = ["--from", f"git+{repository.as_uri()}", "reins-mcp"]
    # Only the download has the environment, which may name a proxy or a certificate. uv needs to find git.
    assert version("reins-mcp") in run(*uvx, *command, "--version", cwd=tmp_path)
    bare = {"PATH": os.defpath, "REINS_HOME": str(home)}
    check_demo(run(*uvx, "--offline", *command, "demo", "--as", "ros1", cwd=tmp_path, env=bare))
    assert not home.exists()


def test_the_registrys_entry_describes_this_package():
    entry = json.loads((ROOT / "server.json").read_text())
    (package,) = entry["packages"]
    assert entry["version"] == package["version"] == version(package["identifier"])
    assert len(entry["description"]) <= 100
    # The registry takes this line in a package's description as proof that they belong together.
    assert f"mcp-name: {entry['name']} " in (ROOT / "README.md").read_text()
    arguments = {argument["name"]: argument for argument in package["packageArguments"]}
    assert set(arguments["--mode"]["choices"]) == set(MODES_BY_STRICTNESS)
    parsed = make_parser().parse_args(["serve", *(f"{name}=given" for name in arguments)])
    assert (parsed.target, parsed.mode, parsed.config) == ("given",) * 3
