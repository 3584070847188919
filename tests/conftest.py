import os
import re
from collections import Counter

import mcp.client.stdio
import pytest
from hypothesis import HealthCheck, settings

from tests.support import client
from tests.support.shared import SHARED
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

# Parts of the reasons for a skip that a missing ../shared causes. Real ROS is built with its interfaces.
_NEED_SHARED = ("../shared", "real ROS")

# Tracing doubles the processor time of a test and of its servers. These take long, and every branch that they
# reach has other tests, so they do not count towards the coverage.
_UNTRACED = (
    "bags/test_bag",
    "cli/test_init",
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


def _fail_if_skipped_in_ci(report):
    """In CI a skip is a failure: it would hide a missing install step. Only ../shared may be missing."""
    if report.skipped and os.environ.get("CI"):
        is_excused = not SHARED.exists() and any(reason in str(report.longrepr) for reason in _NEED_SHARED)
        if not is_excused:
            report.outcome = "failed"
            report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


class _Skips:
    """Full coverage is required only of a run in which no test was skipped."""

    def __init__(self, config):
        self.coverage, self.reasons = config.pluginmanager.get_plugin("_cov"), Counter()

    def pytest_runtest_logreport(self, report):
        if report.skipped and not hasattr(report, "wasxfail"):
            reason = report.longrepr[2].removeprefix("Skipped: ")
            self.reasons[re.sub(r"\.\./shared/\S+", "../shared", reason)] += 1
            if self.coverage:
                self.coverage.options.cov_fail_under = 0

    pytest_collectreport = pytest_runtest_logreport

    def pytest_terminal_summary(self, terminalreporter):
        for reason, count in self.reasons.most_common():
            terminalreporter.line(f"{count} skipped: {reason}")
        if self.reasons and not SHARED.exists():
            terminalreporter.line("The tests on real ROS need ../shared too. See CONTRIBUTING.md.")
        if self.reasons and self.coverage:
            terminalreporter.line("Full coverage is not required, because tests were skipped.")


def pytest_configure(config):
    config.pluginmanager.register(_Skips(config))
    if hasattr(config, "workerinput"):
        # Linux may share the processor among sessions first. In one session, a worker that computes would
        # keep the others from watching their robots.
        os.setsid()
