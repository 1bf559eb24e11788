import hashlib
import inspect
import json

import pandas as pd
import pytest
from click.testing import CliRunner

import hpfin
from hpfin.cli import main
from hpfin.io import runs
from tests import panels
from tests.panels import SMALL

OPTIONS = [
    f"--{name.replace('_', '-')}={','.join(map(str, v)) if isinstance(v, tuple) else v}"
    for name, v in SMALL.items()
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    panels.ragged().replace({"symbol": {"S00": "[bold]=1+1\x1b[2J"}}).to_csv(
        "bars.csv", index=False
    )
    return tmp_path


def invoke(*args):
    return CliRunner().invoke(main, args, catch_exceptions=False)


def test_without_input_it_runs_a_simulated_market_and_says_so(folder):
    result = invoke("walkforward")
    assert result.exit_code == 0
    for words in ("simulated market", "rank IC", "top minus bottom", "top on 2014-08-29", "SIM"):
        assert words in result.stdout
    (run,) = (folder / "runs").iterdir()
    assert {file.name for file in run.iterdir()} == {
        "scores.parquet",
        "folds.csv",
        "backtest.csv",
        "model.safetensors",
        "report.html",
        "summary.json",
    }


def test_the_run_folder_holds_the_librarys_result(folder):
    result = invoke(
        "walkforward", "bars.csv", *OPTIONS, "--start=2020-01-06", "--min-price=30", "--out=a/b"
    )
    run = hpfin.walk_forward(hpfin.read_bars("bars.csv", start="2020-01-06", min_price=30), **SMALL)
    scores = pd.read_parquet("a/b/scores.parquet")
    pd.testing.assert_frame_equal(scores, run.scores.reset_index(), check_dtype=False)
    assert pd.read_csv("a/b/folds.csv").n_train.tolist() == run.folds.n_train.tolist()
    summary = json.loads((folder / "a/b/summary.json").read_text())
    assert summary["rank_ic_t"] == pytest.approx(run.summary["rank_ic_t"])
    assert (summary["format_version"], summary["settings"]) == (1, run.summary["settings"])
    assert summary["data"] == run.summary["data"]
    assert summary["reading"] == {"start": "2020-01-06", "min_price": 30}
    assert (
        summary["inputs"][0]["sha256"]
        == hashlib.sha256((folder / "bars.csv").read_bytes()).hexdigest()
    )
    assert r"[bold]=1+1\x1b[2J" in result.stdout


def test_a_flat_run_writes_strict_json_and_names_no_top(folder):
    result = invoke("walkforward", "bars.csv", *OPTIONS, "--alpha=5", "--step=1", "--out=flat")
    assert "no top names" in result.stdout
    assert len(result.stdout.splitlines()) < 40
    assert (
        json.loads((folder / "flat/summary.json").read_text(), parse_constant=pytest.fail)[
            "rank_ic"
        ]
        is None
    )


def test_every_setting_has_an_option_with_the_same_default():
    defaults = main.commands["walkforward"].make_context("walkforward", []).params
    for function in (hpfin.walk_forward, hpfin.read_bars):
        for name, setting in list(inspect.signature(function).parameters.items())[1:]:
            if name not in ("progress", "adjust"):
                default = setting.default
                given = None if defaults[name] == () else defaults[name]
                assert given == (list(default) if isinstance(default, tuple) else default)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["bars.csv"], "--min-train=250 needs 251"),
        (["absent.csv"], "absent.csv: there is no such file"),
        (["bars.csv", "--purge=2"], "--purge must be"),
        (["bars.csv", "--symbols=S01", *OPTIONS], "one symbol"),
        (["bars.csv", "--device=cuda:99", *OPTIONS], "CUDA is unusable"),
        (["bars.csv", "--out=bars.csv"], "already exists"),
        (["bars.csv", "--out=."], "already exists"),
        (["bars.csv", "--out=bars.csv/run"], "Cannot write"),
    ],
)
def test_a_fault_is_one_message_and_leaves_nothing(folder, args, message):
    before = (folder / "bars.csv").read_bytes()
    result = invoke("walkforward", *args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr.splitlines()[-1]
    assert [path.name for path in folder.rglob("*")] == ["bars.csv"]
    assert (folder / "bars.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("error", "status"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 1)]
)
def test_a_run_that_stops_while_writing_leaves_no_folder(folder, monkeypatch, error, status):
    def stop(*_):
        raise error

    monkeypatch.setattr(runs, "write_summary", stop)
    assert invoke("walkforward", "bars.csv", *OPTIONS, "--out=run").exit_code == status
    assert [path.name for path in folder.iterdir()] == ["bars.csv"]


def test_doctor_on_the_cpu(monkeypatch):
    monkeypatch.setattr("hpfin.device.cuda_problem", lambda _: "no NVIDIA driver was found")
    result = invoke("doctor", "--device=cpu")
    assert result.exit_code == 0
    for words in ("numba", "Device: cpu", "CUDA is unusable: no NVIDIA driver", "Toeplitz moments"):
        assert words in result.stdout


@pytest.mark.cuda
def test_doctor_catches_a_kernel_that_differs_on_the_gpu(cuda, monkeypatch):
    def wrong_on_the_gpu(rows):
        return rows.slots + isinstance(rows.slots, cuda.xp.ndarray)

    monkeypatch.setattr(hpfin.bars.Rows, "symbol_ids", property(wrong_on_the_gpu))
    result = invoke("doctor", "--device=cuda")
    assert result.exit_code == 1
    failed = [line for line in result.stdout.splitlines() if "FAILED" in line]
    assert [line.split("  ")[0] for line in failed] == ["symbols by date"]


def test_a_folder_of_bars_can_hold_its_own_runs():
    assert invoke("cluster", ".").exit_code == 0
    results = [invoke("walkforward", ".", *OPTIONS, "--lags=1-3,5") for _ in range(2)]
    assert [result.exit_code for result in results] == [0, 0]
