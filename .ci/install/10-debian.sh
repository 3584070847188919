#!/usr/bin/env bash
# Install the Debian packages that the lists beside this script name, one a line.
set -euo pipefail
mapfile -t packages < <(grep -hv '^#' "$(dirname "$0")"/*.apt)
dpkg -s "${packages[@]}" >/dev/null 2>&1 && exit
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
