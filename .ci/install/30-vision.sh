#!/usr/bin/env bash
# The vision extra, its default model and scikit-image's photos, in a cache folder.
# They get an environment of their own, because the other tests must find the extra missing.
set -euo pipefail
cd "$(dirname "$0")/../.."
folder="${XDG_CACHE_HOME:-$HOME/.cache}/reins-tests/vision"
uv=$(command -v uv || { make -s .tools/uv/bin/uv >&2; echo .tools/uv/bin/uv; })

[ -x "$folder/bin/pip" ] || python3 -m venv "$folder"
# pip, because it heeds a machine's own source of a CPU build. PyPI's brings 3 GB of CUDA.
"$folder/bin/pip" install --quiet --no-compile --no-deps torch==2.13.0
"$uv" pip install --quiet --python "$folder/bin/python" --editable '.[vision]' scikit-image
# Loading the model downloads it, and compiles the modules that it needs.
HF_HOME="$folder/huggingface" "$folder/bin/python" - <<'PYTHON'
from reins_mcp.settings.sections import Vision
from reins_mcp.vision.model import load

load(Vision().model, "cpu")
PYTHON
