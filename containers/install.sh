#!/usr/bin/env bash
# Install Reins from the checkout that holds this script into a Debian or Ubuntu image, and add its user.
# The arguments are more packages for apt.
set -euo pipefail
cd "$(dirname "$0")/.."

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    ca-certificates openssh-client python3 python3-venv "$@"

# This environment stays off the PATH: the relay needs `python3` to be the Python of ROS.
python3 -m venv /tmp/uv
/tmp/uv/bin/pip install --quiet --no-cache-dir uv
UV_PROJECT_ENVIRONMENT=/opt/reins /tmp/uv/bin/uv sync --quiet --locked --no-dev --no-editable --no-cache \
    --compile-bytecode --python /usr/bin/python3
# These libraries ship their own tests, which nothing imports.
find /opt/reins/lib/*/site-packages/{matplotlib,numpy,scipy} -type d -name tests -prune -exec rm -r {} +
ln -s /opt/reins/bin/reins-mcp /usr/local/bin/reins-mcp
install -m 755 containers/entrypoint.sh /usr/local/bin/reins-entrypoint

groupadd --gid 10001 reins
useradd --uid 10001 --gid reins --create-home reins
install -d -m 700 -o reins -g reins /var/lib/reins

apt-get clean
rm -rf /tmp/uv /var/lib/apt/lists/*
