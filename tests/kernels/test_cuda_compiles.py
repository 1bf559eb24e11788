import json
import re
from importlib.util import find_spec

import pytest

from hpfin.studies.doctor import check_kernels
from hpfin_kernels import cuda_runtime
from hpfin_kernels.dispatch import CudaDriver
from hpfin_kernels.probe import probe


def numba_type(argument):
    if isinstance(argument, int):
        return "int64"
    return f"{argument.dtype}[{':, ' * (argument.ndim - 1)}::1]"


@pytest.mark.cuda
def test_doctor_runs_every_kernel_and_each_compiles_without_spills(
    cuda, monkeypatch, python, tmp_path
):
    launched, launch = set(), cuda_runtime.launch

    def record(driver, blocks, args, threads):
        launched.add(
            (driver.__module__, driver.__name__, f"void({', '.join(map(numba_type, args))})")
        )
        launch(driver, blocks, args, threads)

    monkeypatch.setattr(cuda_runtime, "launch", record)
    with cuda.active():
        probe(cuda.xp)
    assert [check for check in check_kernels(cuda) if not check.passed] == []
    # One signature for each type of result: another would mean compiling again at run time.
    declared = [driver.function.__name__ for driver in CudaDriver.declared]
    signatures = {(name, types.replace("float32", "float64")) for _, name, types in launched}
    assert sorted(name for name, _ in signatures) == sorted(declared)

    if find_spec("numba_cuda") is None:
        pytest.skip("compiling needs the cuda-compiler extra")
    done = python(
        "-m", "tests.compile_cuda", json.dumps(sorted(launched)), NUMBA_CACHE_DIR=str(tmp_path)
    )
    assert done.returncode == 0, done.stderr
    reports = json.loads(done.stdout)
    assert len(reports) == len(launched)
    for kernel, report in reports.items():
        local_memory = re.findall(r"(\d+) bytes (?:stack frame|spill)", report)
        assert set(local_memory) == {"0"}, f"{kernel}\n{report}"
        assert int(re.search(r"Used (\d+) registers", report)[1]) <= 128, f"{kernel}\n{report}"
