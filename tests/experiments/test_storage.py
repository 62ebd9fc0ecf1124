import multiprocessing
import os
import signal

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.decomposition import PCA
from sklearn.preprocessing import FunctionTransformer

from jsrdr.experiments import load_results, run_experiment, summarise
from jsrdr.experiments.keeping import storage
from jsrdr.experiments.running import timing

METHODS = {"PCA": PCA(3)}
# Forking spares each process the seconds that importing takes.
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def exit_codes(*targets):
    """Run each function in a process of its own, all at once."""
    processes = [multiprocessing.get_context("fork").Process(target=target) for target in targets]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
        process.kill()
    return [process.exitcode for process in processes]


@needs_fork
def test_runs_side_by_side_all_finish_whole_and_repeat_no_row(faces, tmp_path):
    together = multiprocessing.get_context("fork").Barrier(2, timeout=60)

    def in_step(X):
        together.wait()
        return X

    def run(name, function):
        methods = {name: FunctionTransformer(function)}
        assert len(run_experiment(faces, methods, trials=4, output=tmp_path)) == 4

    runs = [("a", in_step), ("b", in_step), ("c", None), ("c", None)]
    assert exit_codes(*(lambda args=args: run(*args) for args in runs)) == [0] * 4
    trials = load_results(tmp_path).groupby("method")["trial"].agg(sorted).to_dict()
    assert trials == {name: [0, 1, 2, 3] for name in "abc"}


@needs_fork
@pytest.mark.parametrize("finished", [0, 2])
def test_a_run_killed_while_saving_keeps_its_finished_trials_and_resumes(faces, tmp_path, finished):
    path = tmp_path / "run.csv"

    def killed():
        saves = iter(range(finished))
        os.fsync = lambda _: next(saves, None) is None and os.kill(os.getpid(), signal.SIGKILL)
        run_experiment(faces, METHODS, trials=4, output=path)

    assert exit_codes(killed) == [-signal.SIGKILL]
    assert not path.exists() or b"\0" not in path.read_bytes()
    assert (load_results(path)["trial"].nunique() if path.exists() else 0) == finished
    resumed = run_experiment(faces, METHODS, trials=4, output=path)
    assert resumed["accuracy"].equals(run_experiment(faces, METHODS, trials=4)["accuracy"])
    assert_frame_equal(load_results(path), resumed)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes and links")
@pytest.mark.filterwarnings("ignore:These methods have changed")
@pytest.mark.parametrize("components", [3, 4], ids=["appended", "rewritten"])
def test_a_file_keeps_its_mode_and_its_link(faces, tmp_path, components):
    path, link = tmp_path / "run.csv", tmp_path / "link.csv"
    run_experiment(faces, METHODS, trials=1, output=path)
    path.chmod(0o640)
    link.symlink_to(path)
    results = run_experiment(faces, {"PCA": PCA(components)}, trials=2, output=link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o640
    assert_frame_equal(by_trial(load_results(path)), results)


def by_trial(results):
    return results.sort_values("trial", kind="stable", ignore_index=True)


def test_a_run_reads_its_file_once_however_many_trials_it_adds(faces, tmp_path, monkeypatch):
    monkeypatch.setattr(timing, "perf_counter", lambda: 0.0)  # A new time would be written too.
    path, reads, read_rows = tmp_path / "run.csv", [], storage.read_rows
    run_experiment(faces, METHODS, trials=1, output=path)
    monkeypatch.setattr(storage, "read_rows", lambda path: reads.append(path) or read_rows(path))
    run_experiment(faces, METHODS, trials=4, output=path)
    assert len(reads) == 1


def test_a_file_of_something_else_is_not_overwritten(faces, tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a usable result file"):
        run_experiment(faces, METHODS, trials=1, output=path)
    assert path.read_text() == "a,b\n1,2\n"


def test_two_seeds_share_a_folder(faces, tmp_path):
    runs = [run_experiment(faces, METHODS, trials=2, seed=seed, output=tmp_path) for seed in (0, 7)]
    assert (tmp_path / "synthetic_train5_black5.csv").exists()
    assert_frame_equal(load_results(tmp_path), pd.concat(runs, ignore_index=True))


def test_another_seeds_file_under_the_name_of_seed_0_is_continued_and_kept(faces, tmp_path):
    path = tmp_path / "synthetic_train5_black5.csv"
    run_experiment(faces, METHODS, trials=2, seed=7, output=path)
    for seed, trials in (7, 3), (8, 1):
        run_experiment(faces, METHODS, trials=trials, seed=seed, output=tmp_path)
    with pytest.raises(ValueError, match="seed=7, not 0"):
        run_experiment(faces, METHODS, trials=1, output=tmp_path)
    assert summarise(load_results(tmp_path)).set_index("seed")["trials"].to_dict() == {7: 3, 8: 1}
