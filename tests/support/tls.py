"""TLS for a test's own server."""

import shutil
import subprocess

import pytest


def certificate(folder):
    """A PEM file with a self-signed certificate for 127.0.0.1, and its key."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=robot -addext subjectAltName=IP:127.0.0.1"
    path = folder / "robot.pem"
    path.write_bytes(subprocess.check_output([*request.split(), "-keyout", "/dev/stdout"]))
    return path
