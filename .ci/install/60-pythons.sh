#!/usr/bin/env bash
# The oldest and the newest Python among the classifiers of pyproject.toml, from conda-forge, in a cache folder.
# Prints the paths of their interpreters, the oldest first.
set -euo pipefail
cd "$(dirname "$0")/../.."
versions=$(grep -oP 'Programming Language :: Python :: \K3\.\d+' pyproject.toml | sort --version-sort | sed -n '1p;$p')
for version in $versions; do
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
done
