import os

import mcp.client.stdio
import pytest
from hypothesis import HealthCheck, settings

from tests.support import client
from tests.support.waiting import PATIENCE_SEC

# The client would kill a server that takes over 2 s to end, before it has saved its coverage.
mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT = PATIENCE_SEC

# As in the worker. Spinning threads make small fits many times slower on a busy machine.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# Container images set this and uv compiles nothing, so every simulator would compile numpy afresh.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Tracing doubles the processor time of a test and of its servers. These take long, and every branch that they
# reach has other tests, so they do not count towards the coverage.
_UNTRACED = (
    "bags/test_bag",
    "components/test_jog_topics",
    "components/test_owed_stops",
    "console/test_truth",
    "docs/test_commands",
    "driving/test_moving",
    "errands/test_errands",
    "kinematics/test_concave",
    "kinematics/test_planner",
    "limits/test_fuzzing",
    "links/test_bulk",
    "links/test_outages",
    "links/test_relay",
    "links/test_rosbridge",
    "names/test_rm_mcp",
    "names/test_ros_mcp_server",
    "names/test_yunji_chassis_mcp",
    "ops/test_healing",
    "recordings/test_exporting",
    "recordings/test_logs",
    "recordings/test_queries",
    "server/test_approval",
    "server/test_http",
    "server/test_official_clients",
    "server/test_overload",
    "signals/test_proposal",
    "signals/test_tuning",
    "sim/test_robot",
    "sim/test_traces",
    "test_packaging",
    "toolsets/base/test_errand",
    "vision/test_kitchen",
)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").partition(".py")[0] in _UNTRACED:
            item.add_marker(pytest.mark.no_cover)


def pytest_runtest_setup(item):
    client.is_traced = not item.get_closest_marker("no_cover")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a REINS_HOME of its own."""
    monkeypatch.setenv("REINS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure: it would hide a missing install step."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report
