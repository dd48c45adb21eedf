import os
import signal

import pytest
from hypothesis import settings

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def warm():
    from sim_nodes.ros.interfaces import packages as interfaces
    from sim_nodes.ros.launch import warm

    warm.warm_all()
    interfaces.activate()


@pytest.fixture(scope="session")
def town():
    from sim_nodes import load_map

    return load_map()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything that a test needs must be there."""
    report = yield
    if report.skipped and os.environ.get("SIM_NODES_FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped, which CI forbids: {report.longrepr}"
    return report
