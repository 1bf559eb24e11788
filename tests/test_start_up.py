import json

import hpfin

RUN = """
import hashlib, json, sys, hpfin
stages = set()
bars = hpfin.simulate_market(300, 700)
run = hpfin.walk_forward(bars, device="cpu", progress=lambda stage, *_: stages.add(stage))
unused = "numba.cuda cupy sklearn torch matplotlib chardet clevercsv python_calamine"
heavy = set(unused.split()) & sys.modules.keys()
digest = hashlib.sha256(run.scores.to_numpy()).hexdigest()
print(json.dumps([digest, "compiling" in stages, list(heavy)]))
"""


def test_importing_loads_nothing_heavy(python):
    done = python("-c", "import sys, hpfin, hpfin.cli; print(*sys.modules)")
    assert "hpfin.cli" in done.stdout.split()
    assert not {"numba", "pandas", "cupy", "sklearn", "torch", "matplotlib"} & set(
        done.stdout.split()
    )
    assert all(hasattr(hpfin, name) for name in hpfin.__all__)


def test_a_second_process_compiles_nothing_and_any_thread_count_gives_the_same_bits(
    python, tmp_path
):
    first, second = (
        json.loads(
            python("-c", RUN, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_NUM_THREADS=threads).stdout
        )
        for threads in "15"
    )
    assert first[1:] == [True, []]
    assert second == [first[0], False, []]


def test_it_runs_where_no_cache_can_be_written(python):
    # Permissions do not stop root, so the one call with which Numba tests a folder fails instead.
    refuse = (
        "import tempfile\ndef no(*a, **k): raise PermissionError\ntempfile.TemporaryFile = no\n"
    )
    done = python("-c", refuse + RUN)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)[1]
