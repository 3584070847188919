# uv is taken from PATH, or installed into .tools/ on a machine that has only Python.
UV := $(shell command -v uv 2>/dev/null || echo .tools/uv/bin/uv)
RUN := $(UV) run --locked

.PHONY: demo test lint format

demo: | $(UV)
	$(RUN) reins-mcp demo

# Most tests wait on a robot, so there are more workers than cores. --cov holds safety/ to every branch.
test: | $(UV)
	$(RUN) pytest -n 5 --dist loadgroup --cov

lint: | $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

format: | $(UV)
	$(RUN) ruff format .
	$(RUN) ruff check --fix .

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
