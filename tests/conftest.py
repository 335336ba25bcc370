import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # tests already run side by side
SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of recordings that lies beside a maintainer's checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the ../shared folder")
    return SHARED


@pytest.fixture(scope="session")
def teamcue():
    """Run the real command, and check its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "host", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may skip in CI: {report.longrepr}"
    return report
