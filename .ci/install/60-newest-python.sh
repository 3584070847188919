#!/usr/bin/env bash
# The newest Python among the classifiers of pyproject.toml, from conda-forge, in a cache folder.
# Prints the path of its interpreter.
set -euo pipefail
cd "$(dirname "$0")/../.."
version=$(grep -oP 'Programming Language :: Python :: \K3\.\d+' pyproject.toml | sort --version-sort | tail -1)
folder="${XDG_CACHE_HOME:-$HOME/.cache}/reins-tests/python-$version"
if [ ! -e "$folder/installed" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "Python $version is installed with micromamba, which is missing." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "python=$version" >&2
    touch "$folder/installed"
fi
echo "$folder/bin/python"
