"""Chunks on this machine, in threads and in helper processes."""

import os
import subprocess
import threading

import numpy as np
import pytest

from earsight import EarsightError
from earsight.extract import cores, extraction
from earsight.extract.chunks import stretches_of
from earsight.extract.embeddings import SoundEmbedder
from earsight.extract.level import LevelMeter
from earsight.extract.sources import identify
from earsight.networks.prepared import prepare
from earsight.recipes.load import DEFAULT
from earsight.recipes.options import sounds_recipe
from earsight.runtime.cpu import CpuGraph
from earsight.runtime.workspace import Workspace
from tests.extract.probes import Loudness, record, results

pytestmark = pytest.mark.slow

LENGTHS = [130, 20, 130, 20]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return record(tmp_path_factory.mktemp("recordings"), LENGTHS)


@pytest.fixture
def many_cores(monkeypatch):
    monkeypatch.setattr(cores, "core_count", lambda: 4)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_results_do_not_depend_on_how_work_is_shared(paths, count, tmp_path, monkeypatch):
    monkeypatch.setattr(cores, "core_count", lambda: count)
    found = results(paths, Loudness(), Workspace(tmp_path))
    levels = [(f + 1) * (b + 1) / 200 for f, n in enumerate(LENGTHS) for b in range(n // 10)]
    np.testing.assert_allclose(found["level"], levels, rtol=0.05)
    assert (os.getpid() in found["process"]) == (count < 4)


def test_only_the_chosen_stretches_are_read_whatever_the_cache_holds(paths, tmp_path):
    sources, _ = identify(dict.fromkeys(paths), tmp_path)
    extractors, chosen = [Loudness(), LevelMeter()], frozenset(stretches_of(sources[0])[2::2])
    found = []
    for cache in (tmp_path / "empty", tmp_path / "full"):
        if cache.name == "full":
            extraction.extract(sources[:1], extractors, Workspace(cache))
        some = extraction.extract(sources, extractors, Workspace(cache), chosen)
        found.append(some.load(Loudness(), sources[0])["level"])
        heard = np.flatnonzero(np.isfinite(LevelMeter().load(some, sources[0])))
        assert set(heard // 40) == {6, 7, 8, 12}
        assert len(list(cache.glob("results/*/*"))) == 4
    np.testing.assert_array_equal(*found)
    np.testing.assert_allclose(found[0], np.array([7, 8, 9, 13]) / 200, rtol=0.05)


def test_a_whole_recording_goes_on_from_the_stretches_in_the_cache(paths, tmp_path, monkeypatch):
    (source, *_), _ = identify(dict.fromkeys(paths), tmp_path)
    workspace, measure, starts = Workspace(tmp_path), Loudness.__call__, []
    extraction.extract([source], [Loudness()], workspace, frozenset(stretches_of(source)[1:3]))

    def noted(self, block, recording):
        starts.append(block.start_seconds)
        return measure(self, block, recording)

    monkeypatch.setattr(Loudness, "__call__", noted)
    whole = extraction.extract([source], [Loudness()], workspace).load(Loudness(), source)
    assert sorted(starts) == [0, 10, 20, 90, 100, 110, 120]
    np.testing.assert_allclose(whole["level"], np.arange(1, 14) / 200, rtol=0.05)


def test_a_job_left_over_joins_the_last_round(monkeypatch):
    monkeypatch.setattr(cores, "core_count", lambda: 2)
    first, last = threading.Barrier(2, timeout=30), threading.Barrier(3, timeout=30)

    def meet(barrier):
        return "", lambda tick: (barrier.wait(), threading.get_ident())[1]

    threads = cores.share_out([meet(first)] * 2 + [meet(last)] * 3, lambda: None, worth_processes=0)
    assert len(set(threads)) == len(set(threads[2:])) == 3


def test_helpers_borrow_the_parents_network(paths, cache_folder, tmp_path, monkeypatch):
    settings = sounds_recipe(DEFAULT, ()).sound_encoder
    embedder = SoundEmbedder(prepare(settings, Workspace(cache_folder)))
    in_threads = results(paths[1::2], embedder, Workspace(tmp_path / "threads"))

    run, batches = CpuGraph.__call__, []
    monkeypatch.setattr(CpuGraph, "__call__", lambda *both: batches.append(1) or run(*both))
    monkeypatch.setattr(cores, "_MOST_THREADS", 0)
    monkeypatch.setattr(extraction, "_SECONDS_WORTH_A_PROCESS", 1)
    in_helpers = results(paths[1::2], embedder, Workspace(tmp_path / "helpers"))
    np.testing.assert_array_equal(in_helpers["embedding"], in_threads["embedding"])
    assert len(batches) == 4


def test_helpers_open_recordings_as_threads_do(paths, tmp_path, monkeypatch):
    files = {tmp_path / f"{number}.mp4": None for number in range(130)}
    for number, file in enumerate(files):
        file.write_bytes(paths[1 + number % 2].read_bytes() if number % 10 else b"")
    monkeypatch.setattr(cores, "core_count", lambda: 1)
    sources, skipped = identify(files, tmp_path / "threads")
    assert (len(sources), len(skipped)) == (117, 13)
    monkeypatch.setattr(cores, "core_count", lambda: 4)
    monkeypatch.setattr("earsight.extract.sources.probe", None)
    assert identify(files, tmp_path / "helpers") == (sources, skipped)


def test_ctrl_c_at_the_console_is_kept_from_helpers_on_windows_too(monkeypatch):
    started = {}
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: started.update(options))
    cores.HelperProcess()
    assert started["creationflags"] == 0x200 and started["start_new_session"]


def test_a_helpers_error_reaches_the_user(paths, many_cores, tmp_path):
    with pytest.raises(EarsightError, match=r"^the disk is full$"):
        results(paths, Loudness(complaint="the disk is full"), Workspace(tmp_path))


def test_a_killed_helper_is_one_line_and_the_next_run_finishes(paths, many_cores, tmp_path):
    (fuse := tmp_path / "fuse").touch()
    with pytest.raises(EarsightError, match=r"\d.mp4 died with status -9; the same command"):
        results(paths, Loudness(die_while_there=fuse), Workspace(tmp_path))
    assert len(results(paths, Loudness(), Workspace(tmp_path))["level"]) == sum(LENGTHS) // 10
