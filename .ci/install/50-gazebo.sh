#!/usr/bin/env bash
# Gazebo and its Python bindings, from conda-forge, in a cache folder.
set -euo pipefail
folder="${XDG_CACHE_HOME:-$HOME/.cache}/reins-tests/gazebo"
[ -e "$folder/installed" ] && exit
if ! command -v micromamba >/dev/null; then
    echo "Gazebo is installed with micromamba, which is missing." >&2
    exit 1
fi
# In one command, or a Python is chosen for which there are no bindings.
micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
    'gz-sim=10.1' gz-transport-python gz-msgs-python
touch "$folder/installed"
