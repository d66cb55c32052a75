"""`earsight listen`: its lines, its clock, and tables that survive a kill."""

import errno
import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import earsight
from earsight import EarsightError
from earsight.inference import logs
from earsight.inference.listener import Listener
from earsight.media.live import Gap, LiveSound
from tests.media.test_live import camera

BEFORE_SEVEN = datetime(2026, 5, 14, 6, 59, 50, tzinfo=UTC).timestamp()


def traffic(*seconds, length=20):
    amplitudes = np.full(length, 0.01)
    amplitudes[list(seconds)] = 0.8
    return amplitudes


@pytest.mark.slow
def test_listening_leaves_out_the_large_libraries(run, tone, tmp_path, write_wav):
    with write_wav(tmp_path / "a.wav", tone(traffic(3))).open("rb") as sound:
        line = [sys.executable, "-X", "importtime", "-m", "earsight", "listen", run, "-"]
        done = subprocess.run(line, stdin=sound, capture_output=True, text=True, check=True)
    imported = {line.split()[-1].partition(".")[0] for line in done.stderr.splitlines()}
    assert '"car"' in done.stdout and imported & {"onnxruntime", "openvino"} == {"onnxruntime"}


def test_without_onnx_runtime_a_light_network_runs_on_openvino(run, monkeypatch):
    network = replace(earsight.load(run).extractors[0].network, light=True)
    assert not network.on_openvino
    monkeypatch.setattr("earsight.runtime.network.has_onnx_runtime", lambda: False)
    assert network.on_openvino


@pytest.fixture
def listen(run, tone, tmp_path, monkeypatch):
    """A function that listens to amplitudes, and gaps in seconds, from a given instant.

    A part that is a function is called at that point.
    """

    def start(at, *parts, drift=0, **options):
        def read_live(*_):
            now = at
            for part in parts:
                if callable(part):
                    part()
                    continue
                for second in [] if np.isscalar(part) else part:
                    yield LiveSound(tone([second]), 16000, now)
                    now += 1 + drift
                if np.isscalar(part):
                    now += part
                    yield Gap(part, "stopped answering")

        monkeypatch.setattr(import_module("earsight.api.listen"), "read_live", read_live)
        tables = {name: tmp_path / f"{name}.csv" for name in ("events", "summary")}
        return earsight.listen(run, "mic", **(tables | options))

    return start


def counts(folder):
    summary = pd.read_csv(folder / "summary.csv").query("label == 'car'")
    return [(row.start[11:16], row.count, row.seconds_heard) for row in summary.itertuples()]


def test_a_gap_is_unheard_and_later_times_are_right(listen, tmp_path):
    lines = list(listen(BEFORE_SEVEN, traffic(3, 12, 19), 7200, traffic(5), site="=north"))
    assert [line["start"] for line in lines] == [3, 12, 19, 7225]
    assert lines[-1]["time"] == "2026-05-14T09:00:15.000+00:00"
    assert counts(tmp_path) == [
        ("06:00", 1, 10),
        ("07:00", 2, 10),
        ("08:00", 0, 0),
        ("09:00", 1, 20),
    ]
    events = pd.read_csv(tmp_path / "events.csv")
    assert events.time.tolist() == [line["time"] for line in lines]
    assert set(events.site) == {"'=north"}


def test_a_restart_goes_on_counting_in_the_same_row(listen, tmp_path):
    first = listen(BEFORE_SEVEN, traffic(3, 12, 15, length=60))
    assert len([next(first) for _ in range(3)]) == 3
    with pytest.raises(EarsightError, match="another `earsight listen`"):
        next(listen(BEFORE_SEVEN))
    first.close()
    with (tmp_path / "events.csv").open("a") as file:
        file.write("live,17.5,18")
    list(listen(BEFORE_SEVEN + 100, traffic(2)))
    assert counts(tmp_path) == [("06:00", 1, 10), ("07:00", 3, 29)]
    assert pd.read_csv(tmp_path / "events.csv").start.tolist() == [3, 12, 15, 2]
    list(listen(BEFORE_SEVEN - 100, traffic(2), site="south"))
    list(listen(BEFORE_SEVEN - 100, traffic(2)))  # The clock was set back.
    assert counts(tmp_path) == [("06:00", 2, 30), ("07:00", 3, 29), ("06:00", 1, 20)]


def test_a_kill_loses_no_event_and_little_heard_time(listen, tmp_path):
    on_disk = {}

    def kill():
        on_disk.update({path: path.read_bytes() for path in tmp_path.glob("*.csv")})

    list(listen(BEFORE_SEVEN + 10, traffic(3, 12, length=45), kill))
    for path, content in on_disk.items():
        path.write_bytes(content)
    list(listen(BEFORE_SEVEN + 100, traffic(2)))
    assert pd.read_csv(tmp_path / "events.csv").start.tolist() == [3, 12, 2]
    [(_, count, heard)] = counts(tmp_path)
    assert count == 3 and 65 - 12 <= heard <= 65 - 2  # The model looks 2 s ahead.


@pytest.mark.parametrize("where", ["waiting", "scoring"])
def test_ctrl_c_ends_the_open_event_and_saves_the_last_seconds(
    listen, tmp_path, monkeypatch, where
):
    def interrupt():
        signal.raise_signal(signal.SIGINT)

    def interrupt_scoring():
        monkeypatch.setattr(Listener, "_follow_clock", lambda *_: interrupt())

    parts = [interrupt] if where == "waiting" else [interrupt_scoring, [0.01] * 9]
    lines = []
    with pytest.raises(KeyboardInterrupt):
        lines.extend(listen(BEFORE_SEVEN + 10, traffic(13, length=14), *parts))
    assert [line["start"] for line in lines] == [13]
    assert pd.read_csv(tmp_path / "events.csv").start.tolist() == [13]
    assert counts(tmp_path) == [("07:00", 1, 14 + (where == "scoring"))]


@pytest.mark.parametrize("in_place", [False, True])
def test_tables_saved_by_a_spreadsheet_go_on_growing(listen, tmp_path, in_place):
    def save():
        for path in (tmp_path / "events.csv", tmp_path / "summary.csv"):
            table = pd.read_csv(path)
            if not in_place:
                path.unlink()
            table.to_csv(path, index=False, quoting=2, lineterminator="\r\n", encoding="utf-8-sig")

    list(listen(BEFORE_SEVEN, traffic(3, 12), save, traffic(5), save))
    list(listen(BEFORE_SEVEN + 100, traffic(2)))
    assert pd.read_csv(tmp_path / "events.csv").start.tolist() == [3, 12, 25, 2]
    assert counts(tmp_path) == [("06:00", 1, 10), ("07:00", 3, 50)]


def test_rows_wait_while_the_disk_is_full(listen, tmp_path, monkeypatch, capsys):
    replace_end = logs._replace_end

    def full(file, offset, data):
        if offset + len(data) <= file.seek(0, 2):
            return replace_end(file, offset, data)
        replace_end(file, offset, data[:-5])
        raise OSError(errno.ENOSPC, "")

    def use(function):
        return lambda: monkeypatch.setattr(logs, "_replace_end", function)

    list(listen(BEFORE_SEVEN - 10, traffic(3), use(full), traffic(2, 9), use(replace_end)))
    assert pd.read_csv(tmp_path / "events.csv").start.tolist() == [3, 22, 29]
    assert counts(tmp_path) == [("06:00", 1, 20), ("07:00", 2, 20)]
    assert capsys.readouterr().err.count("events.csv: No space left on device; new rows wait") == 1


def test_a_table_that_is_moved_away_begins_anew(listen, tmp_path):
    def move():
        (tmp_path / "summary.csv").rename(tmp_path / "old.csv")

    list(listen(BEFORE_SEVEN + 10, traffic(3), move, traffic(5)))
    both = pd.concat(pd.read_csv(tmp_path / name) for name in ("old.csv", "summary.csv"))
    assert both.query("label == 'car'")[["count", "seconds_heard"]].sum().tolist() == [2, 40]


@pytest.mark.parametrize(("drift", "seconds"), [(0.02, 408), (-0.02, 392), (-0.99, 400)])
def test_times_follow_the_wall_clock_unless_a_file_is_piped_in(listen, drift, seconds):
    [line] = listen(BEFORE_SEVEN, traffic(400, length=405), drift=drift)
    at = datetime.fromisoformat(line["time"]).timestamp()
    assert at - BEFORE_SEVEN == pytest.approx(seconds, abs=2.6)


def test_a_dead_microphone_and_unfamiliar_sound_are_each_named_once(listen, tmp_path, capsys):
    list(listen(BEFORE_SEVEN + 10, [0] * 70, traffic(), [0] * 10, traffic(), [1] * 40))
    said = capsys.readouterr().err
    assert said.count("has been silent") == said.count("unlike anything in training") == 1
    assert counts(tmp_path) == [("07:00", 0, 40)]


def test_another_table_is_not_appended_to(listen, tmp_path):
    (tmp_path / "events.csv").write_text("file,site\na.wav,north\n")
    with pytest.raises(EarsightError, match="its columns are not"):
        next(listen(BEFORE_SEVEN, traffic(1)))
    assert (tmp_path / "events.csv").read_text() == "file,site\na.wav,north\n"


@pytest.mark.slow
def test_a_pipe_gives_what_predict_gives(run, tone, write_wav, tmp_path):
    wav = write_wav(tmp_path / "a.wav", tone(traffic(3, 6, 19), 48000), 48000)
    command = [sys.executable, "-m", "earsight", "listen", run, "-", "--scores"]
    done = subprocess.run(command, input=wav.read_bytes(), capture_output=True, check=True)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    scores = earsight.predict(run, wav).scores
    live = [list(line["scores"].values()) for line in lines if "scores" in line]
    np.testing.assert_allclose(live, scores.values, atol=2e-4)
    starts = [line["start"] for line in lines if "label" in line]
    assert len(starts) == 3 and starts == scores.events().start_seconds.tolist()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs MediaMTX, from conda-forge")
def test_a_camera_that_restarts_and_a_service_that_is_stopped(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "earsight", "listen", run, f"rtsp://127.0.0.1:{port}/street"]
    # The camera's sound grows by 0.006 a second, so `hum` never ends, and its score tells the time.
    command += ["--scores", "--threshold", "hum=0.0001", "--timezone", "-05:00"]
    command += ["--events", "events.csv", "--summary", "summary.csv"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    began, clock, lines = time.monotonic(), time.time(), []
    with ExitStack() as stack:
        with camera(tmp_path, port, began):
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, **pipes))
            stack.callback(process.kill)
            printed = map(json.loads, process.stdout)
            lines.append(next(printed))
        while "label" not in lines[-1]:
            lines.append(next(printed))
        time.sleep(1.5)
        with camera(tmp_path, port, began):
            lines.append(next(printed))
            process.terminate()
            lines += printed
        assert process.wait() == 0
        assert process.stderr.read().count("the gap is unheard") == 1

    events = pd.read_csv(tmp_path / "events.csv").query("label == 'hum'")
    assert events.time.tolist() == [line["time"] for line in lines if line.get("label") == "hum"]
    assert len(events) == 2 and events.start.iloc[1] > events.end.iloc[0] + 1.5
    first_scores = {line["start"]: line["scores"]["car"] for line in lines if "scores" in line}
    for event in events.itertuples():
        sent = clock + first_scores[event.start] * 2**15 / 200 - 1
        assert event.time.endswith("-05:00")
        assert datetime.fromisoformat(event.time).timestamp() == pytest.approx(sent, abs=2)
    summary = pd.read_csv(tmp_path / "summary.csv").query("label == 'hum'")
    assert summary["count"].sum() == 2
    assert summary.seconds_heard.sum() == pytest.approx((events.end - events.start).sum(), abs=0.01)
