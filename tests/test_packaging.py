"""Reins as it is installed: away from the checkout, and started with no environment, as clients start it."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import version

import pytest
from playwright.async_api import expect

from examples.lift.tests.test_lift import LiftStandIn
from reins_mcp.cli import make_parser
from reins_mcp.plugin.testing import running
from reins_mcp.settings.sections import MODES_BY_STRICTNESS
from tests.support.browser import chromium, console_page
from tests.support.checkout import ROOT, UV, tool_folders
from tests.support.client import PATIENT, reins, write_configuration
from tests.support.waiting import until

pytestmark = pytest.mark.timeout(400)

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def run(*argv, cwd, env=None):
    done = subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_demo(output):
    assert float(re.search(r"([\d.]+) m by odometry", output)[1]) == pytest.approx(1, abs=0.01)
    assert "SAFETY_REJECTED: A speed of 100 m/s" in output
    assert "measured at rest" in output


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the wheel, installed as a tool beside the example plug-in, and a copy of the examples."""
    folder = tmp_path_factory.mktemp("installed")
    run(UV, "build", "--out-dir", folder, cwd=ROOT)
    shutil.copytree(ROOT / "examples", folder / "examples")
    beside = ["--with", folder / "examples/lift", "--with", "pytest,ipykernel,nbclient"]
    installing = {**os.environ, **tool_folders(folder)}
    run(
        UV,
        "tool",
        "install",
        "--python",
        sys.executable,
        *folder.glob("*.whl"),
        *beside,
        cwd=folder,
        env=installing,
    )
    return folder


def python_of(installed):
    return installed / "tools/reins-mcp/bin/python"


@pytest.mark.xdist_group("wheel")
def test_the_wheel_holds_the_whole_package_and_runs_the_demo(installed):
    (wheel,) = installed.glob("*.whl")
    files = [path for path in (ROOT / "src").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    with zipfile.ZipFile(wheel) as archive:
        assert {str(path.relative_to(ROOT / "src")) for path in files} <= set(archive.namelist())
    check_demo(run(installed / "bin/reins-mcp", "demo", cwd=installed, env={}))


@pytest.mark.xdist_group("wheel")
def test_the_apis_examples_run_and_pass_strict_mypy(installed, tmp_path, home):
    env = {"REINS_HOME": str(home), "REINS_CONFIG": write_configuration(tmp_path, {"safety": PATIENT})}
    drive, fleet = sorted((installed / "examples/python").glob("*.py"))
    output = run(python_of(installed), drive, cwd=tmp_path, env=env)
    assert float(re.search(r"Drove ([\d.]+) m", output)[1]) == pytest.approx(0.5, abs=0.02)
    assert "50.0 is over 5, by safety.max_move_distance_m" in output
    assert (tmp_path / "view.jpg").read_bytes().startswith(b"\xff\xd8")
    assert re.match(
        r"left turned .*\nright turned .*\nAll at rest: True",
        run(python_of(installed), fleet, cwd=tmp_path, env=env),
    )

    (wrong := tmp_path / "wrong.py").write_text(drive.read_text().replace('"forward"', '"onward"', 1))
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python_of(installed)]
    files = [drive, fleet, installed / "examples/lift/reins_lift.py", wrong]
    checked = subprocess.run([*mypy, *files], cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.fullmatch(r"wrong.py:\d+: error: .*onward.*\nFound 1 error .*\n", checked), checked


NOTEBOOK = """
import sys, nbclient, nbformat
cells = [nbformat.v4.new_code_cell(text) for text in sys.argv[1:]]
for cell in nbclient.NotebookClient(nbformat.v4.new_notebook(cells=cells)).execute().cells:
    print(*sorted(kind for output in cell.outputs for kind in output.get("data", ())))
"""


@pytest.mark.xdist_group("wheel")
def test_a_notebook_shows_pictures_from_both_forms(installed, tmp_path, home):
    blocking = "from reins_mcp.sync import connect\nrobot = connect('sim')\nrobot.get_camera_image()"
    awaiting = "import reins_mcp\nother = await reins_mcp.connect('sim')\nawait other.get_map()"
    env = {"REINS_HOME": str(home), "HOME": str(tmp_path), "PATH": str(python_of(installed).parent)}
    shown = run(python_of(installed), "-c", NOTEBOOK, blocking, awaiting, cwd=tmp_path, env=env)
    assert shown.splitlines() == ["image/jpeg text/plain", "image/png text/plain"]


@pytest.mark.xdist_group("wheel")
def test_the_example_plug_in_keeps_the_seven_rules(installed):
    assert len((installed / "examples/lift/reins_lift.py").read_text().splitlines()) < 150
    assert "9 passed" in run(python_of(installed), "-m", "pytest", cwd=installed / "examples/lift", env={})


@pytest.mark.xdist_group("wheel")
def test_the_kit_fails_a_kind_with_no_limit_that_always_claims_rest(installed, tmp_path):
    lift = shutil.copytree(installed / "examples/lift/tests", tmp_path / "tests")
    (lift / "conftest.py").write_text(
        "from reins_lift import Lift\n"
        "async def at_rest(self): return True\n"
        "Lift.check, Lift.measure_rest = lambda self, write: None, at_rest\n"
    )
    pytest_of_rules = [python_of(installed), "-m", "pytest", "-k", "test_1 or test_7"]
    assert (
        "3 failed, 6 deselected"
        in subprocess.run(pytest_of_rules, cwd=lift, env={}, capture_output=True, text=True).stdout
    )


@pytest.mark.xdist_group("wheel")
async def test_the_example_plug_in_is_approved_shown_and_stopped_in_the_console(installed, tmp_path):
    with running(LiftStandIn()) as lift:
        served = reins(
            None, tmp_path, command=[str(installed / "bin/reins-mcp")], mode="real", target={"url": lift.url}
        )
        async with served as server, chromium() as browser, console_page(browser, server) as page:
            assert "move_lift" in [tool.name for tool in (await server.client.list_tools()).tools]
            await expect(page.locator("#components")).to_have_text("lift")
            up = {"speed_mps": 0.01, "duration_sec": 10, "wait_sec": 0}
            token = (await server.fails("PENDING_CONFIRMATION", "move_lift", **up))["confirm_token"]
            card = page.locator(".ticket", has_text="Move the lift at +0.01 m/s")
            await card.get_by_role("button", name="Approve", exact=True).click()
            assert not lift.received
            await server.ok("move_lift", **up, confirm_token=token)
            await until(lift.machine.is_moving, "the lift to move")
            await page.click("#stop")
            await expect(page.locator("#outcome")).to_have_text("Stopped, and measured at rest.")
            state = await server.ok("get_state", component="lift")
    assert (lift.machine.speed, state["height_m"]) == pytest.approx((0, lift.machine.height), abs=0.001)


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
    assert entry["version"] == package["version"] == PROJECT["version"]
    assert package["identifier"] == PROJECT["name"]
    assert package["identifier"] in PROJECT["scripts"], "uvx runs the command that has the package's name"
    # The registry takes this line in a package's description as proof that they belong together.
    assert f"mcp-name: {entry['name']} " in (ROOT / "README.md").read_text()
    arguments = {argument["name"]: argument for argument in package["packageArguments"]}
    assert set(arguments["--mode"]["choices"]) == set(MODES_BY_STRICTNESS)
    parsed = make_parser().parse_args(["serve", *(f"{name}=given" for name in arguments)])
    assert (*parsed.target, parsed.mode, parsed.config) == ("given",) * 3


def test_the_registrys_entry_keeps_the_registrys_rules():
    """The rules that the schema of this date has for the keys that the entry uses."""
    entry = json.loads((ROOT / "server.json").read_text())
    assert "/2025-12-11/" in entry["$schema"], "compare this test with the new schema"
    assert entry.keys() == {"$schema", "name", "title", "description", "version", "packages"}
    for key, longest in {"name": 200, "title": 100, "description": 100, "version": 255}.items():
        assert 0 < len(entry[key]) <= longest, key
    assert re.fullmatch(r"[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+", entry["name"])
    (package,) = entry["packages"]
    assert (package["registryType"], package["transport"]) == ("pypi", {"type": "stdio"})
    assert re.fullmatch(r"\d+\.\d+\.\d+\S*", package["version"]), "the registry refuses a range"
    for argument in package["packageArguments"]:
        assert argument["type"] == "named"
        assert argument.get("format", "string") in ("string", "number", "boolean", "filepath")
        assert isinstance(argument.get("isRequired", False), bool)
        texts = [argument["name"], argument["description"], argument.get("default", "")]
        assert all(isinstance(text, str) for text in [*texts, *argument.get("choices", ())])


def test_the_classifiers_name_every_python_from_the_oldest_on():
    """`.ci/newest-python` tests the last of them."""
    minors = [int(minor) for minor in re.findall(r"Python :: 3\.(\d+)", " ".join(PROJECT["classifiers"]))]
    assert PROJECT["requires-python"] == f">=3.{minors[0]}"
    assert minors == list(range(minors[0], minors[-1] + 1))
