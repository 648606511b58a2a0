"""What every test gets: no socket beyond loopback, no keys, and a home of its own."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
GUARD = Path(__file__).parent / "socket_guard"

# The same guard serves this process and, as sitecustomize, every process that a test starts.
exec(compile((GUARD / "sitecustomize.py").read_text(), "socket_guard", "exec"), {})
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(GUARD), os.getenv("PYTHONPATH")]))
os.environ["HF_HUB_OFFLINE"] = "1"
for name in list(os.environ):
    if name.startswith(("FACT_", "DAGSTER_", "LLM_BACKEND")) or name.upper().endswith(
        ("_API_KEY", "_BASE_URL", "_PROXY")
    ):
        del os.environ[name]

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def missing(reason):
    """Skip for want of something outside the project; CI has it all, so there this fails."""
    if os.getenv("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        missing("the real reports, pages and labels are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def needs():
    """`needs(path, what)` gives a file that a system package installs."""

    def find(path, what):
        if not Path(path).exists():
            missing(f"{what} is not installed")
        return Path(path)

    return find


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        missing("Chromium is not on PATH")
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=flags)
        yield chromium
        chromium.close()


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None
