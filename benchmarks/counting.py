"""How well vehicles are counted, and what `listen` costs.

    python -m benchmarks.counting DATA FOLDER [PART...]

DATA holds `urbansas/` and `idmt-traffic/`. FOLDER keeps the runs and the composed sound.
SEEDS sets how many seeds are trained, and FOLD=train composes the hours to develop on.
The variable LIGHT_PYTHON may name the Python of a light install, for `listen` to run in.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import av
import numpy as np
import pandas as pd
from scipy.io import wavfile
from scipy.optimize import linear_sum_assignment
from scipy.signal import butter, sosfilt

import earsight
from earsight.base.summary import TextTable
from earsight.cli.show import drawn

RATE = 16000
DENSITIES = range(1, 11)
MINUTES_EACH = 6
MARGIN = 8
SEEDS = range(int(os.environ.get("SEEDS", 5)))
FOLD = os.environ.get("FOLD", "test")


def video_run(data: Path, folder: Path, recipe: str = "default", seed: int = 0) -> Path:
    """Train on the Urbansas video, with no human label, unless that run is already there."""
    run, urbansas = folder / f"{recipe}-{seed}", data / "urbansas"
    if not (run / "run.json").exists():
        sites = urbansas / "sites.csv"
        earsight.train_sounds(urbansas / "video", sites=sites, recipe=recipe, seed=seed, output=run)
    return run


def cars_by_file(table: pd.DataFrame, files: list[str]) -> np.ndarray:
    names = table[table.label == "car"].file.map(lambda file: Path(file).name)
    return names.value_counts().reindex(files, fill_value=0).to_numpy()


def held_out(data: Path, folder: Path) -> TextTable:
    people = pd.read_csv(data / "urbansas" / "events.csv")
    files = sorted({Path(file).name for file in people.file})
    true, rows = cars_by_file(people, files), []
    busiest = np.argsort(-true, kind="stable")[:7]
    for seed in SEEDS:
        run = video_run(data, folder, seed=seed)
        counted = cars_by_file(pd.read_csv(run / "held_out_events.csv"), files)
        for name, own in ((f"all {len(files)}", slice(None)), ("the seven busiest", busiest)):
            errors = (np.abs(guess - true)[own].mean() for guess in (counted, true.mean()))
            sums = int(true[own].sum()), int(counted[own].sum())
            rows.append((name, seed, *sums, *errors, covered(run, true[own], counted[own], 10)))
    columns = ("clips", "seed", "annotated", "counted", "error a clip", "guessing the mean")
    title = "Cars in the annotated clips, sites held out"
    return TextTable(title, (*columns, "in the interval"), sorted(rows))


def covered(run: Path, true: np.ndarray, counted: np.ndarray, seconds: float) -> int:
    """Count the recordings whose true count is within the interval that the summary would give."""
    error = earsight.load(run).description.of("car").count_error
    low, high = np.array([error.interval(count, seconds) for count in counted]).T
    return int(((low <= true) & (true <= high)).sum())


@cache
def decode(path: Path) -> np.ndarray:
    with av.open(path) as file:
        resampler = av.AudioResampler("flt", "mono", RATE)
        frames = [one for frame in file.decode(audio=0) for one in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])[: 2 * RATE]


class Composer:
    """Lays one fold's 2 s cars over a bed of its backgrounds, which is about 15 dB quieter."""

    def __init__(self, data: Path, fold: str, seed: int) -> None:
        table = pd.read_csv(data / "idmt-traffic" / "labels.csv").fillna("").query("fold == @fold")
        self.files = {
            label: [data / "idmt-traffic" / name for name in table.file[table.label == label]]
            for label in ("", "car")
        }
        self.random = np.random.default_rng(seed)

    def clip(self, label: str, decibels: float) -> np.ndarray:
        sound = decode(self.random.choice(self.files[label]))
        fade = np.sin(np.linspace(0, np.pi, len(sound)))
        return sound / sound.std() * fade * 10 ** (decibels / 20)

    def road(self, seconds: int, cars: int) -> tuple[np.ndarray, np.ndarray]:
        """Give 16-bit sound and its moments of passing, which are random and 2 s or more apart."""
        sound = np.zeros((seconds + 2 * MARGIN) * RATE)
        moments = np.sort(self.random.uniform(1, seconds + 1 - 2 * cars, cars)) + 2 * np.arange(
            cars
        )
        layers = [(at, self.clip("", -42)) for at in range(seconds + 1)]
        layers += [(at, self.clip("car", self.random.uniform(-31, -23))) for at in moments]
        for middle, clip in layers:
            sound[round((MARGIN + middle) * RATE) - max(len(clip) // 2, RATE) :][: len(clip)] += (
                clip
            )
        return (sound[MARGIN * RATE :][: seconds * RATE].clip(-1, 1) * 32767).astype("i2"), moments


class SessionComposer(Composer):
    """Keeps to one recording session for each road, and lets its cars approach and recede.

    Clips are levelled by what lies above 300 Hz, so a gust's rumble makes no hole in the bed.
    """

    def __init__(self, data: Path, fold: str, seed: int) -> None:
        super().__init__(data, fold, seed)
        self.every = self.files

    def road(self, seconds: int, cars: int) -> tuple[np.ndarray, np.ndarray]:
        session = self.random.choice(self.every["car"]).name[:16]
        self.files = {
            label: [file for file in files if file.name.startswith(session)]
            for label, files in self.every.items()
        }
        return super().road(seconds, cars)

    def clip(self, label: str, decibels: float) -> np.ndarray:
        sound = decode(self.random.choice(self.files[label]))
        audible = sosfilt(butter(2, 300, "high", fs=RATE, output="sos"), sound)
        sound = sound / audible.std() * 10 ** ((decibels - 6) / 20)
        if label:
            # The clip's ends go to and fro, and fall off as a point source on a straight road does.
            away = np.arange(1, 6 * RATE + 1) / RATE + 1
            nearness = self.random.uniform(0.4, 1.2)
            fall = np.sqrt((nearness**2 + 1) / (nearness**2 + away**2))
            before, after = (
                np.pad(end, (0, len(fall)), "reflect")[len(end) :] * fall
                for end in (sound[RATE // 2 :: -1], sound[-RATE // 2 :])
            )
            sound = np.concatenate([before[::-1], sound, after])
        return sound * np.sin(np.linspace(0, np.pi, len(sound)))


COMPOSERS = {"composed": Composer, "sessions": SessionComposer}


def composed_hour(data: Path, folder: Path, fold: str, kind: str = "composed") -> Path:
    """Write six minutes at each density, and give the table of their pass-bys."""
    table = folder / f"{kind}-{fold}" / "events.csv"
    if not table.exists():
        table.parent.mkdir(parents=True, exist_ok=True)
        composer, rows = COMPOSERS[kind](data, fold, seed=0), []
        for density in DENSITIES:
            name = f"{density:02}.wav"
            sound, moments = composer.road(60 * MINUTES_EACH, density * MINUTES_EACH)
            wavfile.write(table.with_name(name), RATE, sound)
            rows += [(name, at - 1, at + 1, "car", name) for at in moments.round(2)]
        columns = ["file", "start", "end", "label", "site"]
        pd.DataFrame(rows, columns=columns).to_csv(table, index=False)
    return table


def idmt_run(data: Path, folder: Path) -> Path:
    run, train = folder / "idmt", composed_hour(data, folder, "train")
    if not (run / "run.json").exists():
        earsight.train_sounds(train, labels=train, output=run)
    return run


def composed(data: Path, folder: Path, kind: str = "composed") -> TextTable:
    table = composed_hour(data, folder, FOLD, kind)
    runs = {f"video, seed {seed}": video_run(data, folder, seed=seed) for seed in SEEDS}
    files, truth = [f"{density:02}.wav" for density in DENSITIES], pd.read_csv(table)
    true = cars_by_file(truth, files)
    empty = COMPOSERS[kind](data, FOLD, seed=1).road(60 * MINUTES_EACH, 0)[0]
    rows = [("true", 0, *true.tolist(), int(true.sum()), None, None, None, None)]
    for name, run in (runs | {"IDMT's train fold": idmt_run(data, folder)}).items():
        events = earsight.predict(run, table).scores.events().to_pandas().query("label == 'car'")
        counted = cars_by_file(events, files)
        total, hits = int(counted.sum()), sum(matches(truth, events, file) for file in files)
        errors = total - hits, len(truth) - hits, np.mean(np.abs(counted - true) / true)
        inside = covered(run, true, counted, 60 * MINUTES_EACH)
        alone = int((earsight.load(run).predict(empty, RATE).events().label == "car").sum())
        rows.append((name, alone, *counted.tolist(), total, *errors, inside))
    columns = (*map(str, DENSITIES), "all", "false", "missed", "mean error", "in the interval")
    title = f"Cars counted, by cars a minute, in the {kind} hour of IDMT's {FOLD} clips"
    return TextTable(title, ("taught by", "0", *columns), rows, "0 is not in the totals.")


def sessions(data: Path, folder: Path) -> TextTable:
    return composed(data, folder, "sessions")


def matches(truth: pd.DataFrame, events: pd.DataFrame, file: str) -> int:
    """Pair a file's events with its true ones, each at most 1.5 s away."""
    own = (one[one.file.str.endswith(file)] for one in (truth, events))
    near = np.abs(np.subtract.outer(*((one.start + one.end).to_numpy() / 2 for one in own))) <= 1.5
    return int(near[linear_sum_assignment(near, maximize=True)].sum())


def two_days(data: Path, folder: Path) -> TextTable:
    """Two recorders take 40 s each hour: one names files by Berlin's clock, the other by UTC."""
    days, composer, starts = folder / "days", Composer(data, "test", seed=1), {}
    hours = pd.date_range("2026-03-27 23:00", periods=47, freq="h", tz="UTC")
    for site, zone, form in (("north", "Europe/Berlin", "%S"), ("south", "UTC", "%SZ")):
        (days / site).mkdir(parents=True, exist_ok=True)
        for start in hours + pd.Timedelta("59min 40s"):
            path = days / site / start.tz_convert(zone).strftime(f"%Y%m%d_%H%M{form}.WAV")
            wavfile.write(path, RATE, composer.road(40, composer.random.integers(7))[0])
            starts[f"days/{site}/{path.name}"] = start
    tables = {name: folder / f"{name}.csv" for name in ("events", "summary")}
    earsight.predict(idmt_run(data, folder), days, timezone="Europe/Berlin", **tables)

    events = pd.read_csv(tables["events"]).dropna(subset="label")
    instants = events.file.map(starts) + pd.to_timedelta(events.start, "s")
    hour = instants.dt.floor("h").dt.tz_convert("Europe/Berlin").map(pd.Timestamp.isoformat)
    expected = events.groupby([events.file.str.split("/").str[1], hour, "label"]).size()
    summary = pd.read_csv(tables["summary"]).set_index(["site", "start", "label"])["count"]
    differ = summary.sub(expected.rename_axis(summary.index.names), fill_value=0) != 0
    row = (len(starts), len(events), len(summary), int(differ.sum()))
    columns = ("files", "events", "rows", "rows that differ")
    return TextTable("The summary beside a count by pandas, as summer time begins", columns, [row])


def listening(data: Path, folder: Path, hours: int = 24) -> TextTable:
    """Pipe the composed hour to `listen` again and again, as fast as it is taken. Linux only."""
    files = sorted(composed_hour(data, folder, "test").parent.glob("*.wav"))
    sound = np.concatenate([wavfile.read(file)[1] for file in files]).tobytes()
    header = bytearray(files[0].read_bytes()[:44])
    header[4:8] = header[40:44] = b"\xff" * 4
    run, rows = video_run(data, folder, "small"), []
    tables = [f"--{name}={folder / f'live-{name}.csv'}" for name in ("events", "summary")]
    command = [os.environ.get("LIGHT_PYTHON", sys.executable), "-m", "earsight", "listen", run, "-"]

    with subprocess.Popen([*command, "--scores"], stdin=-1, stdout=-1, bufsize=0) as process:
        process.stdin.write(header + sound[: 2 * RATE * 10])
        process.stdout.readline()
        sent, delays = 10.0, []
        time.sleep(1)
        os.set_blocking(process.stdout.fileno(), False)
        process.stdout.read()
        while sent < 30:
            process.stdin.write(sound[round(sent * RATE) * 2 :][: RATE // 5])
            sent += 0.1
            time.sleep(0.1)
            lines = map(json.loads, (process.stdout.read() or b"").splitlines())
            delays += [sent + 0.1 - line["end"] for line in lines if "scores" in line]
        process.kill()

    with subprocess.Popen([*command, *tables], stdin=-1, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(header)
        for hour in range(1, hours + 1):
            process.stdin.write(sound)
            ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0]) / 1e3
            if hour in (1, hours // 2, hours):
                share = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") / (36 * hour)
                rows.append((hour, share, round(peak)))
    note = f"Paced in real time, a score was out at most {max(delays):.1f} s after its second."
    return TextTable("listen, small recipe", ("hours", "% of a core", "peak MB"), rows, note)


PARTS = {part.__name__: part for part in (held_out, composed, sessions, two_days, listening)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    arguments = parser.parse_args()
    for chosen in arguments.parts or PARTS:
        print(drawn(PARTS[chosen](arguments.data, arguments.folder.resolve())), flush=True)
