"""Where there is no GPU, CUDA tests run on Numba's simulator and a strict stand-in for CuPy."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest


def _has_card():
    try:
        import cupy

        return cupy.cuda.runtime.getDeviceCount() > 0
    except (ImportError, RuntimeError):
        return False


HAS_CARD = _has_card()
ROOT = Path(__file__).parents[1]

# Both must be set before Numba is imported. A fresh cache cannot be stale.
os.environ["NUMBA_ENABLE_CUDASIM"] = "0" if HAS_CARD else "1"
os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="hpfin-tests-")
atexit.register(shutil.rmtree, os.environ["NUMBA_CACHE_DIR"], ignore_errors=True)


def pytest_runtest_setup(item):
    if item.get_closest_marker("card") and not HAS_CARD:
        pytest.skip("needs a real GPU")


@pytest.fixture
def cuda(monkeypatch):
    """The GPU, or the simulated one."""
    from hpfin import device
    from tests import cupy_stand_in

    if not HAS_CARD:
        cupy_stand_in.install(monkeypatch)
    return device.choose_device("cuda")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    from hpfin.device import choose_device

    chosen = request.getfixturevalue("cuda") if request.param == "cuda" else choose_device("cpu")
    with chosen.active():
        yield chosen


@pytest.fixture
def on(device):
    """The ``device`` argument, as keywords."""
    return {"device": device.name}


@pytest.fixture(scope="session")
def shared():
    """Real data and other programs' outputs, which may not be redistributed."""
    folder = Path(os.environ.get("HPFIN_SHARED", ROOT.parent / "shared"))
    if not (folder / "oracles").is_dir():
        pytest.skip("the reference data is absent; set HPFIN_SHARED to its folder")
    return folder


@pytest.fixture(scope="session")
def python():
    """Runs Python in a new process, as a user would: without the simulator."""
    import subprocess
    import sys

    def run(*args, **environment):
        path = os.pathsep.join([str(ROOT), str(ROOT / "kernels"), *sys.path])
        env = os.environ | {"NUMBA_ENABLE_CUDASIM": "0", "PYTHONPATH": path} | environment
        command = [sys.executable, *map(str, args)]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=400)

    return run
