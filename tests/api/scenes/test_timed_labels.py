"""Recordings that change scene."""

import numpy as np
import pytest
from scipy.io import wavfile

import earsight
from earsight import EarsightError
from earsight.tables.read import read_events
from tests.scenes import tiny

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    """Three walks through every scene. Neighbours overlap a little, and the end has no label."""
    folder, rows = tmp_path_factory.mktemp("walks"), ["file,start,end,label,site"]
    for site in range(3):
        order = np.roll(list(tiny.SCENES), site).tolist()
        tiny.write_clip(folder / f"{site}.mp4", [*np.repeat(order, 4), order[0]], site)
        rows += [f"{site}.mp4,{4 * n},{4 * n + 4.2},{name},{site}" for n, name in enumerate(order)]
    (folder / "walks.csv").write_text("\n".join(rows))
    return folder / "walks.csv"


@pytest.fixture(scope="module")
def trained(train_default, walks):
    return train_default(walks)


def test_timed_labels_train_and_measure_only_the_seconds_that_they_cover(trained, walks):
    assert len(trained.held_out) == 3 * 17
    for reference in (walks, trained.output / "labels.csv"):
        result = earsight.evaluate(trained.output / "held_out.csv", reference)
        assert len(result.per_window.reference) == 3 * 16
        assert result.per_window.accuracy == trained.steps["+ smoothing"].accuracy > 0.95
        assert result.as_json()["per_clip"] is None and result.summary()
    assert "Timeline" in (trained.output / "report.html").read_text()


def test_a_new_walk_gives_its_segments_and_a_thumbnail_of_each(trained, own_cache, tmp_path):
    clip = tiny.write_clip(tmp_path / "new.mp4", ["tram"] * 7 + ["airport"] * 6 + ["bus"] * 4, 9)
    events, report = tmp_path / "events.csv", tmp_path / "report.html"
    earsight.predict(trained.output, clip, events=events, report=report, cache=own_cache)
    found = read_events(events)
    assert found.label.tolist() == ["tram", "airport", "bus"]
    np.testing.assert_allclose(found.end_seconds, [7, 13, 17], atol=1)
    page, last = report.read_text(), found.start_seconds[2]
    assert page.count("A blurred frame of") == 3
    assert f"0:{last:02.0f} to 0:17" in page and f"left:{100 * last / 17:.2f}%" in page
    assert f"<td>{(17 - last) / 17:.0%}</td>" in page


def test_the_report_takes_several_sites_and_a_recording_without_picture(
    trained, own_cache, tmp_path
):
    tiny.write_clip(tmp_path / "in/north/a.mp4", ["tram"] * 3, 9)
    (tmp_path / "in/south").mkdir()
    wavfile.write(tmp_path / "in/south/b.wav", tiny.RATE, tiny.sound_of(["bus"] * 2))
    earsight.predict(trained.output, tmp_path / "in", report=tmp_path / "r.html", cache=own_cache)
    page = (tmp_path / "r.html").read_text()
    assert page.count("A blurred frame of") == 1 and page.count("<h3>") == 2
    assert "<caption>north</caption>" in page and "<caption>south</caption>" in page
    assert str(tmp_path) not in page


def test_the_sound_decides_where_the_picture_goes_dark(trained):
    model, sound = earsight.load(trained.output), tiny.sound_of(["tram"] * 6, 9)
    dark = np.random.default_rng(0).integers(0, 6, (6, 32, 32, 3), np.uint8)
    alone, both = (model.predict(sound, tiny.RATE, frames=one).values for one in (None, dark))
    np.testing.assert_allclose(both, alone, atol=0.15)


def test_scenes_that_overlap_for_long_are_refused_with_the_time(train_default, walks):
    bad = walks.with_name("bad.csv")
    bad.write_text(walks.read_text() + "\n0.mp4,5,8,tram,0")
    with pytest.raises(
        EarsightError, match=r"0\.mp4 two labels at 5 s: 'shopping_mall' and 'tram'"
    ):
        train_default(bad)
