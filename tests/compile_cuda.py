"""Compile CUDA drivers to sm_90 without a GPU. Run as a script, since the simulator must be off.

Takes a JSON list of [module, driver, signature], and prints ptxas's report on each as JSON.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import nvidia

from hpfin_kernels import cuda_runtime

if __name__ == "__main__":
    # Compiling a helper asks for the current device's architecture.
    card = SimpleNamespace(compute_capability=(9, 0))
    import_module("numba.cuda.dispatcher").get_current_device = lambda: card
    bundled = [path for folder in nvidia.__path__ for path in Path(folder).glob("*/bin/ptxas")]
    ptxas, reports = bundled[0] if bundled else shutil.which("ptxas"), {}
    with tempfile.TemporaryDirectory() as folder:
        for module, name, signature in json.loads(sys.argv[1]):
            driver = cuda_runtime.bind(getattr(import_module(module), name).function)
            ptx, _ = cuda_runtime.cuda.compile_ptx(driver, signature, cc=(9, 0))
            Path(folder, "kernel.ptx").write_text(ptx)
            command = [ptxas, "-v", "-arch=sm_90", "kernel.ptx", "-o", "kernel.cubin"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
            reports[f"{name} {signature}"] = done.stderr
    print(json.dumps(reports))
