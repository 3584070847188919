#!/usr/bin/env bash
# MCP Inspector, the MCP conformance suite and axe-core, with the Node.js that they need, in a cache folder.
set -euo pipefail
folder="${XDG_CACHE_HOME:-$HOME/.cache}/reins-tests/mcp-clients"
packages=(@modelcontextprotocol/inspector@2.12.0 @modelcontextprotocol/conformance@0.1.16 axe-core@4.14.1)
[ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ] && [ -x "$folder/bin/node" ] && exit

rm -rf "$folder"
mkdir -p "$folder/bin"
if printf '%s\n' v22.19.0 "$(node --version 2>/dev/null)" | sort --version-sort --check=quiet; then
    node=$(command -v node)
elif command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$folder/node" --override-channels --channel conda-forge 'nodejs>=22.19'
    node="$folder/node/bin/node"
else
    echo "The MCP clients need Node.js 22.19 or newer, or micromamba to install it with." >&2
    exit 1
fi
ln -s "$node" "$folder/bin/node"
PATH="$(dirname "$node"):$PATH" npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund \
    --loglevel=error --save-exact "${packages[@]}"
echo "${packages[*]}" >"$folder/installed"
