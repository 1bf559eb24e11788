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
from hpfin_kernels.dispatch import watch_compiler


def pretend_there_is_a_card():
    """Compiling asks for the device's architecture, and ends by loading the result there."""
    card = SimpleNamespace(compute_capability=(9, 0), id=0)
    dispatcher = import_module("numba.cuda.dispatcher")
    dispatcher.get_current_device = lambda: card
    dispatcher._Kernel.bind = lambda _: None
    import_module("numba.cuda.cudadrv.devices").get_context = lambda *_: SimpleNamespace(
        device=card
    )


def compile_driver(driver, signature, folder):
    """Through the dispatcher that launches it, and then ptxas for a report on its registers."""
    notices = []
    with watch_compiler(lambda: notices.append(True)):
        library = cuda_runtime._kernel(driver).compile(signature).library
    assert notices, "compiling was not announced"
    assert library.get_cubin().code
    Path(folder, "kernel.ptx").write_text(library.get_asm_str())
    bundled = [path for root in nvidia.__path__ for path in Path(root).glob("*/bin/ptxas")]
    command = [bundled[0] if bundled else shutil.which("ptxas"), "-v", "-arch=sm_90a", "kernel.ptx"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr


if __name__ == "__main__":
    pretend_there_is_a_card()
    with tempfile.TemporaryDirectory() as folder:
        reports = {
            f"{name} {signature}": compile_driver(
                getattr(import_module(module), name).function, signature, folder
            )
            for module, name, signature in json.loads(sys.argv[1])
        }
    print(json.dumps(reports))
