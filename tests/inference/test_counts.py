"""`predict --events`, `--summary` and `--report`."""

import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import earsight
from earsight import EarsightError
from earsight.base.periods import Periods, iso_time, parse_period
from earsight.inference import totals
from earsight.metrics.count_error import measure_count_error
from tests.report.pages import Page

BERLIN = ZoneInfo("Europe/Berlin")


def cars(*seconds, length=20):
    amplitudes = np.full(length, 0.01)
    amplitudes[list(seconds)] = 0.8
    return amplitudes


@pytest.fixture
def night(tmp_path, write_wav, tone):
    """Two sites in the night when Berlin's 02:00 comes twice."""
    rows = [
        ("north/a.wav", "2026-10-25T00:59:50Z", cars(3, 6, 15)),
        ("north/b.wav", "2026-10-25 03:10:00", np.r_[cars(5), np.zeros(100)]),
        ("south/c.wav", "2026-10-25T05:59:55+04:00", cars(2, 9)),
        ("south/d.wav", "", cars(4)),
    ]
    for name, _, amplitudes in rows:
        write_wav(tmp_path / name, tone(amplitudes))
    lines = [f"{name},{name[:5]},{start},{'94' * ('/a' in name)}" for name, start, _ in rows]
    (tmp_path / "sites.csv").write_text("\n".join(["file,site,start_time,full_scale_db", *lines]))
    return tmp_path


def predict(run, night, **options):
    inputs = [night / "north", night / "south"]
    return earsight.predict(
        run, inputs, sites=night / "sites.csv", timezone="Europe/Berlin", **options
    )


@pytest.mark.parametrize("batch", [4_000_000, 100])
def test_counts_fall_in_the_right_hours_of_heard_time(run, night, monkeypatch, batch):
    monkeypatch.setattr(totals, "_CELLS_PER_BATCH", batch)
    paths = {name: night / f"{name}.csv" for name in ("output", "events", "summary")}
    result = predict(run, night, **paths)
    summary = pd.read_csv(paths["summary"]).fillna({"start": ""})
    assert list(summary) == ["site", "start", "label", "count", "low", "high", "seconds_heard"]
    own = summary[summary.label == "car"]
    assert own[["site", "start", "count", "seconds_heard"]].to_numpy().tolist() == [
        ["north", "2026-10-25T02:00:00+02:00", 2, 10],
        ["north", "2026-10-25T02:00:00+01:00", 1, 10],
        ["north", "2026-10-25T03:00:00+01:00", 1, 20],
        ["south", "2026-10-25T02:00:00+01:00", 1, 5],
        ["south", "2026-10-25T03:00:00+01:00", 1, 15],
        ["south", "", 1, 20],
    ]
    assert own[["low", "high"]].iloc[0].tolist() == [0, 4]
    events = pd.read_csv(paths["events"])
    assert events.time[2] == "2026-10-25T02:00:05.000+01:00"
    assert events.groupby("site")["level"].max().to_dict() == {"north": 92.1, "south": -1.9}
    assert len(pd.read_csv(paths["output"])) == len(result.scores) == 180
    result.events.write(night / "again.csv")
    assert (night / "again.csv").read_text() == paths["events"].read_text()


def test_a_table_that_cannot_be_written_is_named_and_replaces_nothing(run, night):
    (night / "events.csv").write_text("earlier")
    (night / "file").touch()
    with pytest.raises(EarsightError, match=r"cannot write .*scores\.csv"):
        predict(run, night, output=night / "file/scores.csv", events=night / "events.csv")
    assert (night / "events.csv").read_text() == "earlier" and not list(night.glob(".draft*"))


def test_batches_make_one_parquet_table(run, night, monkeypatch):
    whole = predict(run, night, events=night / "whole.parquet")
    monkeypatch.setattr(totals, "_CELLS_PER_BATCH", 100)
    predict(run, night, events=night / "parts.parquet", output=night / "scores.parquet")
    assert pd.read_parquet(night / "parts.parquet").equals(pd.read_parquet(night / "whole.parquet"))
    assert len(pd.read_parquet(night / "scores.parquet")) == len(whole.scores)


def events_with(run, folder, table, **options):
    (folder / "sites.csv").write_text(table)
    options = {"sites": folder / "sites.csv", "timezone": "Europe/Berlin"} | options
    inputs = options.pop("inputs", folder / "north/a.wav")
    return earsight.predict(run, inputs, events=folder / "events.csv", **options).events


@pytest.mark.parametrize(
    "table",
    [
        "file,start_time\na.wav,2026-05-14 06:30:00",
        "file,site,start_time\na.wav,north,2026/5/14 6:30",
        "file,site,start_time\na.wav,north,20260514_063000",
        "file,site,start_time\na.wav,north,2026-05-14 04:30:00 UTC",
        "file,site,start\na.wav,north,2026-05-14T06:30:00.000+0200",
        "file,site,start_time,duration\na.wav,north,2026-05-14 06:30:00,20",
        "file,site,Start Time,End Time,gain\na.wav,north,2026-05-14 06:30,2026-05-14 06:31,3",
    ],
)
def test_a_start_time_as_people_keep_it(run, night, table):
    events = events_with(run, night, table)
    assert (events.site[0], events.time[0]) == ("north", "2026-05-14T06:30:03.000+02:00")


def test_a_start_time_from_an_input_a_subset_or_a_data_frame(run, night):
    table = "file,site,start_time\nnorth/a.wav,north,2026-05-14 06:30:00+02:00"
    frame = pd.DataFrame({"file": [night / "north/a.wav"], "site": "north"})
    for options in (
        {"inputs": night / "sites.csv", "sites": None},
        {"sites": f"{night / 'sites.csv'}::site=north"},
        {"sites": frame.assign(start_time=pd.Timestamp("2026-05-14 06:30", tz=BERLIN))},
    ):
        assert events_with(run, night, table, **options).time[0] == "2026-05-14T06:30:03.000+02:00"


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("start_time", "2026-05-14", "write it as 2026-05-14 06:30:00"),
        ("start_time", "5/6/2026 6:30", "write it as"),
        ("start_time", "0001-01-01 00:00", "write it as"),
        ("start_tme", "2026-05-14 06:30", "did you mean 'start_time'"),
        ("fullscale_db", "94", "did you mean 'full_scale_db'"),
    ],
)
def test_a_start_or_level_that_would_be_misread_is_refused(run, night, column, cell, message):
    with pytest.raises(EarsightError, match=message):
        events_with(run, night, f"file,site,{column}\na.wav,north,{cell}")


def test_sites_that_share_a_folder_each_have_the_repeated_hour(run, tmp_path, write_wav, tone):
    names = ["A_20261025_023000.wav", "B_20261025_023000.wav", "B_20261025_023005.wav"]
    for name in names:
        write_wav(tmp_path / "all" / name, tone(cars(3)))
    table = "\n".join(["file,site", *(f"{name},{name[0]}" for name in names)])
    events = events_with(run, tmp_path, table, inputs=tmp_path / "all")
    assert [time[-6:] for time in events.time] == ["+02:00", "+02:00", "+01:00"]


def test_a_recorders_daily_folders_are_one_site(run, tmp_path, write_wav, tone):
    for name in ("north/20260514", "north/20260515", "south/2026-05-14"):
        write_wav(tmp_path / name / "a.wav", tone(cars(3)))
    events = earsight.predict(run, tmp_path, events=tmp_path / "events.csv").events
    assert events.site.tolist() == ["north", "north", "south"]


def test_an_hour_that_the_clock_skips_adds_no_periods():
    midnight = datetime(2026, 3, 29, tzinfo=BERLIN).timestamp()
    edges = Periods(2700, BERLIN).edges(midnight, midnight + 6000)
    assert [iso_time(at, BERLIN)[11:16] for at in edges[:3]] == ["00:00", "00:45", "01:30"]


def test_the_report_names_the_unfit_class_and_the_unheard_time(run, night, capsys, write_wav, tone):
    write_wav(night / "south" / "20261025_120000.wav", tone(cars(4, 9, length=40)))
    predict(run, night, report=night / "report.html", every="1d")
    page = (night / "report.html").read_text()
    for words in ("no better than always-yes", "100 s (45%) are holes", "Sun 2026-10-25", "south"):
        assert words in page
    assert str(night) not in page
    [day] = [row for row in Page(night / "report.html").rows if row[0] == "Sun 2026-10-25"]
    assert day[1:] == ["-"] * 12 + ["180"] + ["-"] * 11
    assert "Do not trust the events of hum" in capsys.readouterr().err


def test_unfamiliar_sound_is_listed_and_not_counted(run, tmp_path, write_wav, tone):
    wav = write_wav(tmp_path / "a.wav", tone([0.01, 1, 1, 0.01]))
    result = earsight.predict(run, wav, summary=tmp_path / "counts.csv")
    assert result.counts.to_pandas()[["count", "seconds_heard"]].iloc[0].tolist() == [0, 2]
    listed = (tmp_path / "counts.csv.unfamiliar.csv").read_text()
    assert listed == "file,start,end,label\na.wav,1,3,unfamiliar\n"


def test_thresholds_precision_and_probabilities(run, tmp_path, write_wav, tone, capsys):
    wav = write_wav(tmp_path / "a.wav", tone([0.6, 0.01, 0.8, 0.01, 0.9, 0.01]))

    def found(**options):
        result = earsight.predict(run, wav, events=tmp_path / "events.csv", **options)
        return int((result.events.label == "car").sum())

    assert [found(), found(threshold="car=0.7"), found(precision=0.9)] == [3, 2, 1]
    assert "against people, per second" in capsys.readouterr().err
    assert found(precision=0.99) == 0
    probabilities = earsight.predict(run, wav, probabilities=True).scores.values[::2, 0]
    np.testing.assert_allclose(probabilities, 1 / (1 + np.e / np.array([1.5, 4, 9])), atol=1e-5)
    assert found(probabilities=True, threshold={"car": 0.7}) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": "cra=0.7"}, "did you mean 'car'"),
        ({"threshold": "car=70"}, "at most 1"),
        ({"precision": 90}, "at most 1"),
        ({"every": "7min"}, "divide a day"),
        ({"timezone": "europe/berln"}, "did you mean 'Europe/Berlin'"),
        ({"events": "a.csv", "summary": "a.csv"}, "two tables"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(run, options, message):
    with pytest.raises(EarsightError, match=message):
        earsight.predict(run, "missing.wav", **options)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Kathmandu", "America/Santiago"])
def test_hours_and_days_agree_with_pandas_all_year(zone):
    first, last = (datetime(year, 1, 1, tzinfo=ZoneInfo(zone)) for year in (2026, 2027))
    hours = Periods(3600, ZoneInfo(zone)).edges(first.timestamp(), last.timestamp() - 1)
    expected = pd.date_range(first.astimezone(UTC), last.astimezone(UTC), freq="h").tz_convert(zone)
    assert [iso_time(at, ZoneInfo(zone)) for at in hours] == [at.isoformat() for at in expected]
    days = Periods(parse_period("1d"), ZoneInfo(zone)).edges(hours[0], hours[-1] - 1)
    assert (np.diff(days) / 3600).tolist() == pd.Series(expected.date[:-1]).value_counts(
        sort=False
    ).tolist()


def test_the_count_interval_covers_the_truth_of_a_known_counter():
    random = np.random.default_rng(0)

    def counted(true):
        return random.binomial(true, 0.8) + random.poisson(0.05 * true)

    true, sites = random.poisson(2, 400), np.arange(400) // 10
    error = measure_count_error(true, counted(true), np.full(400, 10), sites, "truth")
    hours = random.poisson(300, 200)
    low, high = np.array([error.interval(count, 1500) for count in counted(hours)]).T
    assert ((low <= hours) & (hours <= high)).mean() > 0.9 and np.mean(high - low) < 120
    assert measure_count_error(true, counted(true), np.full(400, 10), sites % 2, "truth") is None


@pytest.mark.slow
def test_an_ensemble_counts_pass_bys_and_keeps_its_verdicts(run, night, tmp_path):
    members = [shutil.copytree(run, tmp_path / name) for name in "ab"]
    for member in members:
        earsight.predict(run, night / "north").scores.write(member / "held_out.csv")
    verdicts = earsight.ensemble(members, output=tmp_path / "both").validation.verdicts
    about = earsight.load(tmp_path / "both").description
    assert about.of("car").passes_by and not about.of("hum").passes_by
    assert about.of("hum").verdict == verdicts["hum"]
    found = (predict(one, night, events=night / "e.csv").events for one in (run, tmp_path / "both"))
    pd.testing.assert_frame_equal(*(events.to_pandas() for events in found))


def test_two_members_do_not_count_whatever_either_finds(run):
    model = earsight.load(run)
    graph = replace(model.extractors[0], decides_passes=True)
    both, car = replace(model, extractors=(graph, graph)), model.classes.index("car")

    def finds(*seconds):
        passes = np.full((20, len(model.classes)), np.nan)
        passes[:, car] = np.isin(np.arange(20), seconds)
        quiet = np.zeros(20)
        return {"values": passes * 0, "passes": passes, "unfamiliar": quiet, "level": quiet}

    windows = earsight.Scores.from_array(np.zeros((20, 1)), ["car"]).windows
    found = both.average([finds(2, 7, 12), finds(2, 8, 17)], windows).events().to_pandas()
    assert found.query("label == 'car'").start.round().tolist() == [2, 7, 12]


def test_the_count_interval_covers_new_sites_that_have_biases_of_their_own():
    random = np.random.default_rng(0)
    true, sites = random.poisson(6, 300), np.arange(300) // 10
    counted = random.binomial(true, random.uniform(0.55, 1, 30)[sites])
    error = measure_count_error(true, counted, np.full(300, 60), sites, "truth")
    days = random.poisson(5000, 200)
    counts = random.binomial(days, random.uniform(0.55, 1, 200))
    low, high = np.array([error.interval(count, 50_000) for count in counts]).T
    assert ((low <= days) & (days <= high)).mean() > 0.85


@pytest.mark.slow
def test_the_command_predicts_without_importing_pandas(run, night):
    line = ["-X", "importtime", "-m", "earsight", "predict", run, "north", "--sites", "sites.csv"]
    done = subprocess.run(
        [sys.executable, *line, "-o", "scores.csv", "--events", "events.csv", "--summary", "s.csv"],
        cwd=night, capture_output=True, text=True, check=True,
    )  # fmt: skip
    assert "pyarrow.compute" in done.stderr and "pandas.core" not in done.stderr
    assert len(pd.read_csv(night / "scores.csv")) == 140
