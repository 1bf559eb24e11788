import pytest

import hpfin
from hpfin import device
from tests import cupy_stand_in, panels
from tests.conftest import HAS_CARD
from tests.panels import SMALL

pytestmark = pytest.mark.skipif(HAS_CARD, reason="these break a simulated GPU on purpose")


@pytest.fixture(autouse=True)
def simulated(monkeypatch):
    cupy_stand_in.install(monkeypatch)


def fail(*_):
    raise RuntimeError("CUDA_ERROR_UNSUPPORTED_PTX_VERSION")


@pytest.mark.parametrize(
    ("target", "broken", "cause"),
    [
        ("hpfin.device.find_spec", lambda _: None, r"CuPy is not installed.*pip install"),
        (
            "hpfin.device.find_spec",
            lambda name: name == "cupy" or None,
            "numba-cuda is not installed",
        ),
        ("tests.cupy_stand_in.RUNTIME.driverGetVersion", lambda: 0, "no NVIDIA driver"),
        (
            "tests.cupy_stand_in.RUNTIME.driverGetVersion",
            lambda: 12040,
            r"toolkit \(13.0\) is newer.*CUDA 12.4",
        ),
        ("tests.cupy_stand_in.RUNTIME.getDeviceCount", lambda: 0, "0 GPUs are visible"),
        ("hpfin_kernels.cuda_runtime.launch", fail, "launching a kernel.*UNSUPPORTED_PTX"),
        ("hpfin_kernels.cuda_runtime.launch", lambda *_: None, "computed 6.0 instead of 12"),
    ],
)
def test_an_unusable_gpu_is_named_and_auto_takes_the_cpu(monkeypatch, target, broken, cause):
    monkeypatch.setattr(target, broken)
    assert device.choose_device("auto").name == "cpu"
    with pytest.raises(hpfin.DeviceError, match=cause):
        device.choose_device("cuda")


def test_auto_takes_a_working_gpu_and_numbers_must_exist():
    assert device.choose_device("auto").name == device.choose_device("CUDA:0").name == "cuda:0"
    with pytest.raises(hpfin.DeviceError, match="no cuda:3"):
        device.choose_device("cuda:3")


def test_a_job_too_large_is_refused_at_the_start_with_its_bytes(monkeypatch):
    monkeypatch.setattr(cupy_stand_in.RUNTIME, "memGetInfo", lambda: (1000, 1000))
    with pytest.raises(hpfin.DeviceError, match=r"needs .* bytes\) of memory on cuda:0"):
        hpfin.walk_forward(panels.complete(), device="cuda", **SMALL)
    summary = hpfin.walk_forward(panels.complete(), **SMALL).summary
    assert summary["device"] == "cpu"
    assert "does not fit in the GPU" in summary["notes"][-1]
    monkeypatch.setattr(device.CpuDevice, "free_bytes", lambda _: 1000)
    with pytest.raises(hpfin.DeviceError, match="of memory on cpu"):
        hpfin.walk_forward(panels.complete(), **SMALL)


def test_prices_go_to_the_device_once_and_scores_come_back_once():
    bars = hpfin.read_bars(panels.complete(16, 60))
    run = hpfin.walk_forward(
        bars, device="cuda", **SMALL | {"lags": 1, "shifts": 0, "min_train": 6, "step": 20}
    )
    assert sorted(size for size in cupy_stand_in.uploads if size > 2 * len(bars)) == [
        4 * len(bars),
        *[8 * len(bars)] * 4,
    ]
    assert [size for size in cupy_stand_in.downloads if size > 4 * len(run.scores)] == [
        8 * 10 * run.ic.count(),  # five sums and five quantiles a labelled date
        8 * len(run.scores),
    ]
