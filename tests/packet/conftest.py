# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures, and results as TAP when pytest's own reporter is off."""
from contextlib import closing

import pytest

from lab import Lab, Tap
from verbs import Context, Endpoint


@pytest.fixture(scope="module", params=["native", "generic", "tc"])
def lab(request):
    """The module's HOST says which end of the cable xroce is."""
    with closing(Lab(request.module.HOST, request.param)) as lab:
        yield lab


@pytest.fixture(scope="module")
def context(lab):
    with closing(Context(lab)) as context:
        yield context


@pytest.fixture
def endpoint(context):
    with closing(Endpoint(context)) as endpoint:
        yield endpoint


@pytest.fixture
def wire(lab):
    tap = Tap(lab.far_end)
    lab.host.enter()
    with tap.socket:
        yield tap


@pytest.fixture
def stack(lab):
    tap = Tap(lab.host, "passed")
    with tap.socket:
        yield tap


class TapReporter:
    def __init__(self):
        self.count = 0

    def report(self, result):
        self.count += 1
        reason = f" # SKIP {result.longrepr[2]}" if result.skipped else ""
        print("not ok" if result.failed else "ok", self.count, "-", result.nodeid + reason)
        if result.failed:
            print("#", result.longreprtext.replace("\n", "\n# "))

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.report(report)

    def pytest_collectreport(self, report):
        if report.failed:
            self.report(report)

    def pytest_sessionfinish(self):
        print(f"1..{self.count}")


def pytest_configure(config):
    if config.pluginmanager.is_blocked("terminal"):
        config.option.verbose = 0
        config.pluginmanager.register(TapReporter())
