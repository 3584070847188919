"""A real sshd in front of a ROS test robot, with keys of its own."""

import contextlib
import dataclasses
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.waiting import until
from tests.support.wire import ROBOT_ADDRESS, inside, wired_to

SSHD = "/usr/sbin/sshd"


def _configure(rig, name, route):
    """Write the files of both sides. Gives sshd's configuration and the target."""
    if not shutil.which(SSHD):
        pytest.skip("sshd is not installed")
    Path("/run/sshd").mkdir(exist_ok=True)
    folder = rig.ros.folder / name
    folder.mkdir(exist_ok=True)
    for key in ("host", "user"):
        if not (folder / key).exists():
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known_hosts").write_text("robot " + (folder / "host.pub").read_text())
    (folder / "sshd_config").write_text(
        f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nStrictModes no\nUsePAM no\n"
        f"PidFile none\nLogLevel ERROR\nSetEnv HOME={folder}\nKexAlgorithms curve25519-sha256\n"
        "Subsystem sftp internal-sftp\n"
    )
    (folder / "ssh_config").write_text(
        f"Host robot\n{route.format(config=folder / 'sshd_config')}\nHostKeyAlias robot\n"
        f"IdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
        f"UserKnownHostsFile {folder}/known_hosts\nGlobalKnownHostsFile /dev/null\n"
    )
    target = {**rig.target, "url": "ssh://root@robot", "ssh_config": str(folder / "ssh_config")}
    return folder / "sshd_config", target


def over_ssh(rig):
    """The same robot as an `ssh://` target that any process can reach: ssh starts sshd in its namespace."""
    _, target = _configure(rig, "ssh", f"ProxyCommand {' '.join(rig.prefix)} {SSHD} -i -e -f {{config}}")
    return dataclasses.replace(rig, target=target, prefix=[])


def bytes_from(rig):
    """How much a robot has sent over the link of `across_a_network`."""
    shown = subprocess.check_output(["ip", "-n", rig.ros.netns, "-json", "-stats", "link", "show", "wire"])
    return json.loads(shown)[0]["stats64"]["tx"]["bytes"]


@contextlib.asynccontextmanager
async def across_a_network(rig, mb_per_sec=None):
    """The same robot at the far end of a veth link. Yields its rig, and `blackhole(on)` for that link."""
    config, target = _configure(rig, "network", f"HostName {ROBOT_ADDRESS}")

    def blackhole(on):
        chains = "".join(
            f"chain {hook} {{ type filter hook {hook} priority 0; policy drop; }}\n" for hook in hooks
        )
        inside(
            laptop,
            "nft",
            "-f",
            script=f"table inet hole {{\n{chains}}}\n" if on else "delete table inet hole\n",
        )

    hooks = ("input", "output")
    with wired_to(rig.ros.netns, mb_per_sec) as (laptop, _):
        sshd = await rig.ros.start(SSHD, "-D", "-e", "-f", config, "-o", f"ListenAddress={ROBOT_ADDRESS}")
        try:
            listening = [*rig.prefix, "ss", "-Hltn", "sport", "22"]
            await until(lambda: subprocess.run(listening, capture_output=True, check=True).stdout, "sshd")
            yield dataclasses.replace(rig, target=target, prefix=["ip", "netns", "exec", laptop]), blackhole
        finally:
            await rig.ros.stop(sshd)
