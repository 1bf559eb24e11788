"""On real local clusters, and through interruptions."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from click.testing import CliRunner

import hpfin
from hpfin import parallel
from hpfin.cli import main
from hpfin.io import checkpoints
from hpfin.parallel import open_workers
from hpfin.ticks import comparison, export, read_ticks, simulated_frames, study

QUICK = {"lags": 3, "train_days": 2, "test_days": 1, "clocks": "none"}
OPTIONS = ["--lags=3", "--train-days=2", "--test-days=1", "--clocks=none", "--models=logistic"]
FOURTH_OF_JANUARY = 19_726
TABLES = ("scores", "by_symbol", "by_day", "profit", "importance", "folds")


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    for pair in simulated_frames(2, 5, 300):
        for kind, frame in zip(("quotes", "trades"), pair, strict=True):
            name = f"{frame['symbol'][0]}_{frame['time'][0]:%Y%m%d}_{kind}.csv"
            frame.to_csv(tmp_path / "data" / name, index=False)
    return tmp_path / "data"


@pytest.fixture(scope="module")
def client():
    pytest.importorskip("distributed")
    with open_workers(2, None) as pool:
        yield pool.client


def run(*args):
    return CliRunner().invoke(main, ["ticks", *map(str, args)], catch_exceptions=False)


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_killing_a_worker_in_mid_run_changes_nothing(data, client, tmp_path):
    settings = QUICK | {"sets": "both", "model_params": {"random_forest__n_estimators": 5}}
    before, killed = set(client.run(os.getpid).values()), []

    def kill_one(stage, done, total):
        if stage == "folds" and done == 1:
            busy = next(worker for worker, tasks in client.processing().items() if tasks)
            killed.append(client.run(os.getpid, workers=[busy])[busy])
            os.kill(killed[0], signal.SIGKILL)

    ticks = read_ticks(data, store=tmp_path / "store", scheduler=client.scheduler.address)
    spread, alone = (
        study(ticks, **settings, scheduler=client, progress=kill_one),
        study(data, **settings),
    )
    client.wait_for_workers(2)
    assert before - set(client.run(os.getpid).values()) == set(killed) != set()
    for name in TABLES:
        assert getattr(spread, name).equals(getattr(alone, name))


def test_ticks_in_memory_travel_to_the_workers(client):
    ticks, settings = hpfin.ticks.simulate_ticks(1, 4, 300), QUICK | {"models": "logistic"}
    assert study(ticks, **settings, scheduler=client).by_day.equals(study(ticks, **settings).by_day)


def test_a_sweep_shares_its_slow_models(client):
    bars = hpfin.simulate_market(12, 330)
    settings = {"model": "random_forest,lasso", "horizon": [2, 5], "components": [3, 6]}
    settings |= {"model_params": {"n_estimators": 5}, "device": "cpu"}
    spread, alone = hpfin.sweep(bars, scheduler=client, **settings), hpfin.sweep(bars, **settings)
    assert spread.table.equals(alone.table)
    assert spread.returns.equals(alone.returns)


def test_features_on_a_cluster(data, client, tmp_path):
    options = (data, "--features-only", "--lags=2", "--out")
    assert run(*options, tmp_path / "a", "--scheduler", client.scheduler.address).exit_code == 0
    assert run(*options, tmp_path / "b").exit_code == 0
    assert pd.read_parquet(tmp_path / "a/features").equals(pd.read_parquet(tmp_path / "b/features"))
    assert summary(tmp_path / "a")["files"] == 10


def test_a_folder_that_the_workers_cannot_see_is_named(client, tmp_path):
    with pytest.raises(hpfin.InputError, match="cannot see"), open_workers(None, client) as pool:
        pool.check_shared([tmp_path / "elsewhere"])


def test_nothing_needs_dask_without_workers(python):
    code = (
        "import sys, hpfin; ticks = hpfin.ticks.simulate_ticks(1, 2, 300);"
        "hpfin.ticks.study(ticks, lags=1, train_days=1, models='logistic', sets='raw');"
        "assert not {'dask', 'distributed'} & set(sys.modules)"
    )
    assert (done := python("-c", code)).returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("module", "name", "options", "counted"),
    [
        (comparison, "run_fold", OPTIONS, "folds_resumed"),
        (export, "_write_rows", ["--features-only", "--lags=3"], "files_resumed"),
    ],
)
@pytest.mark.parametrize("changed", [[], ["--k=2"]])
def test_an_interrupted_run_resumes(data, monkeypatch, module, name, options, counted, changed):
    work, out = getattr(module, name), data.parent / "runs"
    stopped = False

    def until_interrupted(*args):
        day = args[1] if module is export else args[2].train[0]
        if (day.symbol, day.day) > ("S000", FOURTH_OF_JANUARY) and not stopped:
            raise KeyboardInterrupt
        return work(*args)

    monkeypatch.setattr(module, name, until_interrupted)
    assert run(data, *options, "--out", out / "a").exit_code == 1
    stopped = not (out / "a").exists()
    assert stopped
    assert "symbol-days read 10" in run(data, *options, *changed, "--out", out / "b").stdout
    assert summary(out / "b")[counted] == (0 if changed else 3)
    assert "earlier run" not in run("--config", out / "b", "--out", out / "c").stdout
    assert sorted(own.name for own in out.iterdir()) == ["b", "c"]
    for file in (*(out / "b").glob("*.csv"), *(out / "b").rglob("*.parquet")):
        assert file.read_bytes() == (out / "c" / file.relative_to(out / "b")).read_bytes()


def test_a_bad_file_is_named_and_the_status_is_not_zero(data):
    (data / "S001_20240108_quotes.csv").write_text("time,bid\n1,2\n")
    done = run(data, *OPTIONS, "--out", data / "run")
    assert done.exit_code == 3
    assert "S001_20240108_quotes.csv" in done.stderr
    assert "S001_20240108_quotes.csv" in (data / "run/report.html").read_text()
    days = pd.read_csv(data / "run/by_day.csv").groupby("symbol")["date"].nunique()
    assert days.to_dict() == {"S000": 3, "S001": 2}


def test_results_among_the_data_are_not_read_as_data(data):
    assert run(data, "--features-only", "--lags=1", "--out", data / "first").exit_code == 0
    assert len(read_ticks(data).check["failures"]) == 0


def test_the_default_run_says_that_it_is_simulated(tmp_path):
    done = run("--models=logistic", "--lags=2", "--clocks=none", "--out", tmp_path / "a")
    assert "simulated market" in done.stdout
    assert summary(tmp_path / "a")["settings"]["train_days"] == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--k=0"], "--k must be"),
        (["--hours=noon"], "--hours must be"),
        (["--train-days=9"], "Set --train-days=4"),
        (["--features-only", "--models=mlp"], "--models has no use"),
        (["--horizons=5s"], "needs --features-only"),
    ],
)
def test_a_refusal_leaves_nothing_behind(data, options, message):
    done = run(data, *options, "--out", data.parent / "runs/a")
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
    assert [own.name for own in data.parent.iterdir()] == ["data"]


def _process_after_a_while(_):
    time.sleep(0.05)
    return os.getpid()


def test_every_worker_gets_work(client):
    with open_workers(None, client) as pool:
        shares = pd.Series(pool.map(_process_after_a_while, range(40))).value_counts()
    assert len(shares) == 2
    assert shares.min() >= 5


def test_two_threads_can_study_at_once():
    ticks, settings = hpfin.ticks.simulate_ticks(1, 4, 300), QUICK | {"models": "logistic"}
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda k: study(ticks, k, **settings).scores, (1, 2), timeout=200))
    assert together[1].equals(study(ticks, 2, **settings).scores)


def test_work_outlives_a_folder_that_cannot_be_put_in_place(data, monkeypatch):
    out, write = data.parent / "runs/a", export.write_features

    def then_fill_the_folder(*args, **settings):
        out.mkdir()
        (out / "mine.txt").touch()
        return write(*args, **settings)

    with monkeypatch.context() as patch:
        patch.setattr(hpfin.ticks, "write_features", then_fill_the_folder)
        patch.setattr(checkpoints, "_SECONDS_WORTH_KEEPING", 0)
        assert run(data, "--features-only", "--lags=1", "--out", out).exit_code == 2
    assert run(data, "--features-only", "--lags=1", "--out", out.with_name("b")).exit_code == 0
    assert summary(out.with_name("b"))["files_resumed"] == 10


@pytest.mark.cuda
def test_workers_share_out_the_visible_gpus(cuda, monkeypatch):
    monkeypatch.setattr(cuda.xp.cuda.runtime, "getDeviceCount", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    assert [own["CUDA_VISIBLE_DEVICES"] for own in parallel._gpus_to_share("auto")] == ["3", "5"]
    assert parallel._gpus_to_share("cuda:0") == parallel._gpus_to_share("cpu") == [{}]


def test_libraries_are_imported_before_the_fits_share_the_cores(python):
    code = (
        "import sys, threading, hpfin; late = []; main = threading.main_thread();"
        "sys.addaudithook(lambda event, args: event == 'import' and threading.current_thread() "
        "is not main and args[0] in ('torch', 'xgboost', 'sklearn') and late.append(args[0]));"
        "ticks = hpfin.ticks.simulate_ticks(1, 2, 300);"
        "hpfin.ticks.study(ticks, lags=1, train_days=1, sets='raw');"
        "assert not late, late"
    )
    assert (done := python("-c", code)).returncode == 0, done.stderr
