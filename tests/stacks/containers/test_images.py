"""The images, built with buildah. docs/containers.md says how to run this.

buildah's chroot isolation gives a container no process namespace, so the tests start the entry point in one
themselves. As under Docker, it is then process 1, and every other process is killed when it ends.
"""

import asyncio
import contextlib
import json
import os
import secrets
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.support.checkout import ROOT
from tests.support.client import configuration, write_configuration
from tests.support.pipes import HELLO, Pipes, line
from tests.support.ros import ros_robot
from tests.support.sim import sim_robot
from tests.support.waiting import PATIENCE_SEC, until

pytestmark = pytest.mark.timeout(1800)

BUILDAH = {"STORAGE_DRIVER": "vfs", "BUILDAH_ISOLATION": "chroot"}
ENTER = """
root=$1 volume=$2 user=$3; shift 3
mount -t proc proc "$root/proc" && mount --rbind /dev "$root/dev" &&
cp -a "$root/var/lib/reins" "$volume" && mount --bind "$volume" "$root/var/lib/reins" &&
exec chroot --userspec="$user" "$root" env -i HOME=/home/reins "$@"
"""


def buildah(*words):
    done = subprocess.run(
        ["buildah", *words], cwd=ROOT, env={**BUILDAH, **os.environ}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@dataclass
class Image:
    container: str
    root: Path
    config: dict


@contextlib.contextmanager
def built(name, variable, *arguments):
    if not shutil.which("buildah") or os.geteuid() != 0:
        pytest.skip("building an image needs root and buildah")
    if not (base := os.environ.get(variable)):
        pytest.skip(f"{variable} names no base image")
    tag = f"localhost/reins-test-{secrets.token_hex(4)}"
    with contextlib.ExitStack() as stack:
        flags = [f"--build-arg={each}" for each in (f"BASE={base}", *arguments)]
        buildah("build", *flags, "--file", f"containers/{name}.Containerfile", "--tag", tag, ".")
        stack.callback(buildah, "rmi", tag)
        container = buildah("from", tag)
        stack.callback(buildah, "rm", container)
        config = json.loads(buildah("inspect", "--type", "image", tag))["OCIv1"]["config"]
        yield Image(container, Path(buildah("mount", container)), config)


@pytest.fixture(scope="module")
def server_image():
    with built("server", "REINS_TEST_BASE") as image:
        yield image


@pytest.fixture(scope="module")
def ros2_image():
    with built("ros2", "REINS_TEST_ROS_BASE", "ROS_PACKAGES=") as image:
        yield image


@contextlib.asynccontextmanager
async def spinning(image, rig, folder):
    """A container that turns the rig's base. Gives what waits for it, and its first process."""
    settings = configuration(rig)
    settings["target"] = {"url": rig.target["url"], "mode": "sim"}
    write_configuration(image.root / "etc", settings)
    volume = folder / "volume"
    process = await asyncio.create_subprocess_exec(
        *(*rig.prefix, "unshare", "--pid", "--mount", "--kill-child", "sh", "-c", ENTER, "sh"),
        *(image.root, volume, image.config["User"], *image.config["Env"], *image.config["Entrypoint"]),
        *("--config", "/etc/reins.yaml"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    try:
        process.stdin.write(line("initialize", HELLO, id=0) + line("notifications/initialized", {}))
        pipes = Pipes(process, None)

        async def has_found_the_robot():
            return (await pipes.call("get_capabilities")).get("capabilities", {}).keys() >= rig.expected

        await until(has_found_the_robot, "discovery")
        await pipes.spin(rig)
        (first,) = psutil.Process(process.pid).children()
        assert all(0 not in (*each.uids(), *each.gids()) for each in (first, *first.children(recursive=True)))
        assert any(rig.velocities()[-1][1:])
        yield process, first
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def check_ending(image, rig, folder, ending):
    async with spinning(image, rig, folder) as (process, first):
        if ending == "stopped":
            first.send_signal(signal.Signals[image.config["StopSignal"]])
        elif ending == "crashed":
            first.children()[0].kill()
        else:
            process.stdin.close()
        status = await asyncio.wait_for(process.wait(), PATIENCE_SEC)
    assert status == (128 + signal.SIGKILL if ending == "crashed" else 0)
    await until(lambda: not any(rig.velocities()[-1][1:]), "the zero velocity")
    (log,) = (folder / "volume/audit").glob("*.jsonl")
    assert ('"shutdown"' in log.read_text()) or ending != "stopped"


def test_it_runs_the_demo_as_a_user_other_than_root(server_image):
    assert buildah("run", server_image.container, "--", "id", "-u") == "10001"
    demo = buildah("run", server_image.container, "--", *server_image.config["Entrypoint"], "demo")
    assert "measured at rest" in demo
    assert list(server_image.config["Volumes"]) == ["/var/lib/reins"]


@pytest.mark.parametrize("ending", ["stopped", "crashed", "input_ended"])
async def test_the_robot_gets_its_zero_velocity(server_image, tmp_path, ending):
    async with sim_robot("ros2", tmp_path) as rig:
        await check_ending(server_image, rig, tmp_path, ending)


@pytest.mark.parametrize("ending", ["stopped", "crashed"])
async def test_so_does_a_robot_on_ros_2(ros2_image, tmp_path, ending):
    async with ros_robot(2, tmp_path / "ros") as rig:
        await check_ending(ros2_image, rig, tmp_path, ending)
