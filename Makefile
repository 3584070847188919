# uv is taken from PATH, or installed into .tools/ on a machine that has only Python.
UV := $(shell command -v uv 2>/dev/null || echo .tools/uv/bin/uv)
RUN := $(UV) run --locked

.PHONY: demo test stacks lint format reference site screenshot

demo: | $(UV)
	$(RUN) reins-mcp demo

# Most tests wait on a robot, so there are more workers than cores. --cov holds every limit, stop and approval to every branch.
test: | $(UV)
	$(RUN) pytest -n 5 --dist loadgroup --cov

# The suites of tests/stacks that the sourced ROS workspace allows. The others are named as skipped.
stacks: | $(UV)
	WORKSPACE_PYTHONPATH="$$PYTHONPATH" PYTHONPATH= $(RUN) pytest -rs --timeout 600 tests/stacks/$(SUITE)

lint: | $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

format: | $(UV)
	$(RUN) ruff format .
	$(RUN) ruff check --fix .

# docs/tools.md, docs/settings.md and the Python API's methods. A test fails while they differ from the code.
reference: | $(UV)
	$(RUN) python -m scripts.reference

# The manual as a searchable site, in site/. A broken link or a page outside the navigation fails it.
site: | $(UV)
	$(RUN) mkdocs build

screenshot: | $(UV)
	$(RUN) python -m scripts.screenshot docs/console.png

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
