"""`--ray`, on a real cluster that this file starts on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

import earsight
from earsight import EarsightError
from earsight.extract.extraction import extract
from earsight.extract.sources import identify
from earsight.media.sample.render import render_clips, street_scripts
from earsight.runtime import ray_address
from earsight.runtime.workspace import Workspace
from tests.extract import loopback_ray
from tests.extract.probes import Loudness, record, results

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def address():
    assert "ray" not in sys.modules, "Ray reads its switches when it is imported"
    # Ray's sockets need a shorter path than pytest's folders have.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        for name, value in loopback_ray.LOOPBACK_ONLY.items():
            patch.setenv(name, value)
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        command = [sys.executable, loopback_ray.__file__]
        with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as cluster:
            found = cluster.stdout.readline().strip()
            assert found.startswith("127.0.0.1:")
            yield found


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return record(tmp_path_factory.mktemp("recordings"), [250, 20, 20, 20, 20])


def test_results_equal_the_local_run_even_if_a_worker_is_killed(address, paths, tmp_path):
    here = results(paths, Loudness(), Workspace(tmp_path / "here"))
    (fuse := tmp_path / "fuse").touch()
    there = results(paths, Loudness(die_while_there=fuse), Workspace(tmp_path / "ray", ray=address))
    assert not fuse.exists()
    np.testing.assert_array_equal(there["level"], here["level"])
    assert os.getpid() not in there["process"]
    assert len(set(there["process"])) <= 3, "workers are reused, so networks are loaded once"


def test_label_writes_the_same_table_on_ray(address, cache_folder, tmp_path):
    render_clips(street_scripts(tmp_path / "clips", range(1), takes=1))
    tables = []
    for name, ray in (("here", None), ("there", address)):
        (cache := tmp_path / name).mkdir()
        for shared in ("models", "compiled"):
            (cache_folder / shared).mkdir(exist_ok=True)
            (cache / shared).symlink_to(cache_folder / shared)
        options = {"classes": "motorcycle,cat", "device": "cpu", "cache": cache, "ray": ray}
        labelled = earsight.label(tmp_path / "clips", output=tmp_path / f"{name}.csv", **options)
        assert np.nanmax(labelled.scores.values) > 0.5
        tables.append(labelled.output.read_text())
    assert tables[0] == tables[1]


@pytest.mark.network
def test_rounds_of_watching_give_the_same_run_on_ray(address, street, cache_folder, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    for shared in ("models", "compiled"):
        (cache_folder / shared).mkdir(exist_ok=True)
        (cache / shared).symlink_to(cache_folder / shared)
    quick = {"network.steps": 50, "training.folds": 2, "watch.first_round_minutes": 2.5}
    options = {"classes": "motorcycle", "recipe": "small", "set": quick, "watch": "40s"}
    here, there = (
        earsight.train_sounds(street, output=tmp_path / name, device="cpu", **options, **more)
        for name, more in (("here", {}), ("there", {"ray": address, "cache": cache}))
    )
    assert len(there.manifest.sounds.watching.rounds) > 1
    for name in ("watched.csv", "model.onnx"):
        assert there.manifest.files[name] == here.manifest.files[name]


def test_a_workers_troubles_are_one_line(address, paths, tmp_path):
    import ray

    workspace = Workspace(tmp_path, ray=address)
    [source], _ = identify({paths[1]: None}, tmp_path)
    unseen = replace(source, recording=replace(source.recording, path=tmp_path / "unmounted.mp4"))
    with ray.init(address, log_to_driver=False):
        with pytest.raises(EarsightError, match=r"^the disk is full$"):
            extract([source], [Loudness(complaint="the disk is full")], workspace)
        with pytest.raises(EarsightError, match=r"cannot see .*unmounted.mp4; it must be at"):
            extract([unseen], [Loudness()], workspace)
        assert ray.is_initialized(), "the caller's own connection is left open"


def test_an_address_that_does_not_answer_is_refused_before_any_work(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(EarsightError, match=f"^no Ray cluster answers at {address}: "):
            earsight.label(tmp_path / "missing", output=tmp_path / "labels.csv", ray=address)


def test_a_port_that_is_not_rays_is_refused(monkeypatch):
    monkeypatch.setattr(ray_address, "_PATIENCE_SECONDS", 0.3)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as dashboard:
        threading.Thread(target=dashboard.handle_request, daemon=True).start()
        with pytest.raises(EarsightError, match="something else does"):
            Workspace.choose(ray=f"127.0.0.1:{dashboard.server_port}")


@pytest.mark.parametrize("wrong", ["local", "", "127.0.0.1:port", "127.0.0.1:70000"])
def test_what_is_no_address_is_refused(wrong):
    with pytest.raises(EarsightError, match="takes HOST:PORT"):
        Workspace.choose(ray=wrong)


def test_missing_ray_is_explained(monkeypatch):
    monkeypatch.setattr(ray_address, "find_spec", lambda _: None)
    with pytest.raises(EarsightError, match=r'pip install "\.\[ray\]"'):
        Workspace.choose(ray="auto")
