"""The report of `predict`: the summary table by hour, drawn for each site and class."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure

from earsight.base.arrays import Floats
from earsight.base.errors import Skipped
from earsight.base.periods import HOUR
from earsight.base.summary import Cell, TextTable
from earsight.inference.counts import UNDATED, Counts
from earsight.inference.totals import Totals
from earsight.report.charts import GREY, colour, panels, short
from earsight.report.naming import counted, duration_text, skipped_sections, without_folders
from earsight.report.page import write_page
from earsight.report.parts import Folded, Note, Part, Section

_LEAST_SECONDS = 30
"""Less heard time than this gives no rate."""
_MOST_MAPS, _MOST_ROWS, _MOST_DAYS = 48, 1000, 400
_HEADINGS = ("events", "low", "high", "heard", "per hour", "verdict")


def write_activity_report(
    path: Path,
    run_name: str,
    totals: Totals,
    counts: Counts,
    notes: Sequence[str],
    skipped: Sequence[Skipped],
    skipped_list: str,
) -> None:
    """Write the report from `counts`, which are hourly, and `notes`."""
    subtitle = f"{counted(totals.recordings, 'recording')}, {duration_text(totals.seconds)} in all"
    by_site: dict[str, dict[float, Floats]] = defaultdict(dict)
    for (site, start), cell in sorted(counts.cells.items()):
        by_site[site][start] = cell
    site_totals = {site: np.sum(list(cells.values()), axis=0) for site, cells in by_site.items()}
    overall = _rows(counts, np.sum(list(site_totals.values()), axis=0))
    sections = [
        Section(
            "Events", [_table(("class",), overall, _method(counts)), *map(without_folders, notes)]
        )
    ]
    if len(site_totals) > 1:
        rows = [
            (without_folders(site), *row)
            for site, total in site_totals.items()
            for row in _rows(counts, total)
        ]
        sections.append(Section("Sites", [_table(("site", "class"), rows)]))

    dated = {site: cells for site, cells in by_site.items() if set(cells) != {UNDATED}}
    room = _MOST_MAPS
    for site, cells in dated.items():
        if room <= 0:
            left = counted(len(dated) - list(dated).index(site), "further site")
            note = f"There is no room to draw {left}; `--summary` has every site's hours."
            sections.append(Section("Other sites", [note]))
            break
        busiest = np.argsort(-site_totals[site][:-1], kind="stable")[:room].tolist()
        sections.append(Section(without_folders(site), _maps(counts, cells, sorted(busiest))))
        room -= len(busiest)
    sections += skipped_sections(skipped, skipped_list)
    write_page(path, f"Activity: {run_name}", sections, subtitle=subtitle)


def _verdict(counts: Counts, name: str) -> str:
    verdict = counts.description.of(name).verdict
    return verdict.headline if verdict else "see the run's report"


def _rates(events: Floats, seconds: Floats) -> Floats:
    return np.asarray(HOUR * events / np.where(seconds >= _LEAST_SECONDS, seconds, np.nan))


def _rate(value: float) -> Cell:
    return None if np.isnan(value) else f"{value:.1f}" if 0 < value < 10 else round(value)


def _rows(counts: Counts, total: Floats) -> list[tuple[Cell, ...]]:
    rates = _rates(total[:-1], total[-1]).tolist()
    return [
        (
            *(row.label, row.count, row.low, row.high),
            *(duration_text(row.seconds_heard), _rate(rate), _verdict(counts, row.label)),
        )
        for row, rate in zip(counts.rows_for("", "", total), rates, strict=True)
    ]


def _table(keys: Sequence[str], rows: Sequence[Sequence[Cell]], note: str = "") -> TextTable:
    if len(rows) > _MOST_ROWS:
        note += f" These are the first {_MOST_ROWS:,} of {len(rows):,} rows; `--summary` has all."
    return TextTable("", (*keys, *_HEADINGS), rows[:_MOST_ROWS], note.strip())


def _method(counts: Counts) -> str:
    about = [counts.description.of(name) for name in counts.classes]
    passing = [name for name, one in zip(counts.classes, about, strict=True) if one.passes_by]
    merged = "an unbroken run of positive windows, so sounds that overlap count once"
    text = f"An event is {merged}."
    if passing:
        text = f"An event of {', '.join(passing)} is one pass-by."
        text += f" Any other is {merged}." * (len(passing) < len(about))
    if against := sorted({one.count_error.against for one in about if one.count_error}):
        text += (
            f" Low to high is a 95 % interval, from the error on held-out sites against "
            f"{' and '.join(against)}. It does not cover places unlike those."
        )
    else:
        text += " No count error was measured for these events, so they have no interval."
    return f"{text} A rate is per hour of heard sound, and needs {_LEAST_SECONDS} s of it."


def _maps(counts: Counts, cells: Mapping[float, Floats], columns: Sequence[int]) -> list[Part]:
    """Give one site's heat maps, each with its table. A repeated hour is one cell."""
    zone, width = counts.periods.zone, len(counts.classes) + 1
    by_day: dict[date, Floats] = defaultdict(lambda: np.zeros((24, width)))
    for start, cell in cells.items():
        if start != UNDATED:
            when = datetime.fromtimestamp(start, zone)
            by_day[when.date()][when.hour] += cell
    days = sorted(by_day)[-_MOST_DAYS:]
    grid = np.array([by_day[day] for day in days])
    names = [f"{day:%a} {day}" for day in days]
    if grid[..., -1].max() < _LEAST_SECONDS:
        return [Note(f"No hour has {_LEAST_SECONDS} s of heard sound to draw.")]
    parts: list[Part] = []
    for column in columns:
        if not grid[..., column].any():
            parts.append(Note(f"No {counts.classes[column]} was heard here."))
            continue
        name, rates = counts.classes[column], _rates(grid[..., column], grid[..., -1])
        rows = [[day, *map(_rate, own)] for day, own in zip(names, rates.tolist(), strict=True)]
        table = TextTable("", ("day", *map(str, range(24))), rows)
        title = f"{short(name)}: {_verdict(counts, name)}"
        parts += [_heat_map(title, names, rates, str(zone)), Folded(f"{name} per hour", [table])]
    note = f"Grey: under {_LEAST_SECONDS} s of that hour was heard. Unrecorded days have no row."
    if len(by_day) > len(days):
        note += f" Only the last {len(days)} of {len(by_day):,} days are drawn."
    if left := width - 1 - len(columns):
        note += f" There is no room to draw the {left:,} rarest classes."
    return [*parts, Note(note)]


def _heat_map(title: str, days: Sequence[str], rates: Floats, zone: str) -> Figure:
    figure, (axes,) = panels(1, 6, 1.1 + min(0.22 * len(days), 6))
    shades = LinearSegmentedColormap.from_list("", ["#dcebfa", colour(0), "navy"])
    mesh = axes.imshow(
        rates,
        cmap=shades.with_extremes(bad=to_rgba(GREY, 0.35)),
        vmin=0,
        vmax=float(np.nanmax(rates, initial=1)),
        extent=(0, 24, len(days) - 0.5, -0.5),
        aspect="auto",
        interpolation="none",
    )
    step = -(-len(days) // 28)
    axes.set_yticks(range(0, len(days), step), days[::step])
    axes.set(xticks=range(0, 25, 3), xlabel=f"hour of the day ({zone})")
    axes.set_title(title, fontsize=10, loc="left")
    figure.colorbar(mesh, ax=axes, label="per hour", aspect=8)
    return figure
