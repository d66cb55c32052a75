"""Where and when each recording was made, for counting."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from earsight.base.errors import EarsightError
from earsight.corpus.inputs import Corpus
from earsight.corpus.sites import Places, per_file
from earsight.media.start_time import find_reset_clocks, resolve_start
from earsight.tables.events import Events
from earsight.tables.match import match_files
from earsight.tables.numerals import MISSING

_SLACK_SECONDS = 5
"""Recorders round their start times, and dash cameras repeat a second or two."""
_TIME = re.compile(
    r"(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)[ T_]+(\d\d?)(:\d\d(?::\d\d)?|\d{4})([.,]\d+)? ?(.*)"
)
"""Year first, which alone is read one way everywhere. Spreadsheets drop leading zeros."""
_DAY_FOLDER = re.compile(r"20\d\d([-_]?)[01]\d\1[0-3]\d")


@dataclass(frozen=True)
class Deployment:
    """One recording's site and clock time."""

    site: str
    start: float = np.nan
    """Seconds since 1970 UTC, or NaN if unknown."""
    full_scale_db: float = 0
    """The sound pressure level that reads 0 dBFS. With 0, levels stay in dBFS."""


@dataclass(frozen=True)
class Deployments:
    """Every recording's, the zone in which times are shown, and what was assumed."""

    of: dict[Path, Deployment]
    zone: tzinfo
    notes: tuple[str, ...]


def parse_zone(name: str | None) -> tzinfo | None:
    """Read a zone's name, such as `Europe/Berlin`, or a fixed offset, such as `+02:00`."""
    if name is None:
        return None
    try:
        if name.startswith(("+", "-")):
            return datetime.strptime(name, "%z").tzinfo
        return ZoneInfo(name)
    except (ValueError, LookupError, OSError):
        near = get_close_matches(name.title(), available_timezones(), n=1, cutoff=0.7)
        hint = f"did you mean {near[0]!r}?" if near else "write it as Europe/Berlin or +02:00"
        raise EarsightError(f"there is no time zone {name!r}; {hint}") from None


def deploy(corpus: Corpus, places: Places, zone: tzinfo | None) -> Deployments:
    """Give each recording a site, a start and a calibration.

    Args:
        corpus: The recordings.
        places: Their sites. A recording without one is at the site named after its folder.
            A table's `start_time` wins over the time that a file states.
        zone: For display, and for times that state none. By default the one offset that the
            recordings state, else UTC.
    """
    paths, notes = corpus.paths, []
    starts = {one.recording.path: one.recording.recorded_at for one in corpus.sources}
    given, calibration = _read_tables([*corpus.tables, *places.listed], paths)
    was_reset = zip(paths, find_reset_clocks(list(starts.values())), strict=True)
    if reset := [path for path, plainly in was_reset if plainly and path not in given]:
        notes.append(
            f"The clock of {len(reset):,} recordings was plainly reset, such as {reset[0].name} "
            f"({starts[reset[0]]:%Y-%m-%d}). They are counted without a time."
        )
    stated = {p: at for p, at in (starts | dict.fromkeys(reset) | given).items() if at}
    if missing := len(paths) - len(stated.keys() | set(reset)):
        notes.append(
            f"{missing:,} recordings have no clock time, and are counted without one. "
            "A start_time column in --sites gives it."
        )
    if zone is None:
        offsets = {at.utcoffset() for at in stated.values()} - {None}
        zone = timezone(offset) if len(offsets) == 1 and (offset := offsets.pop()) else UTC
        if naive := sum(at.tzinfo is None for at in stated.values()):
            notes.append(
                f"{naive:,} recordings state no time zone, and are taken to be in {zone}; "
                "--timezone gives the right one."
            )
    folders = _folder_names({path.parent for path in paths})
    site = {path: places.site.get(path) or folders[path.parent] for path in paths}
    of_site = {site[path]: level for path, level in calibration.items()}
    instants = _instants(corpus, stated, site, zone)
    found = {
        path: Deployment(
            site[path],
            instants.get(path, np.nan),
            calibration.get(path, of_site.get(site[path], 0)),
        )
        for path in paths
    }
    return Deployments(found, zone, (*notes, *_overlaps(corpus, found)))


def _instants(
    corpus: Corpus, stated: dict[Path, datetime], site: dict[Path, str], zone: tzinfo
) -> dict[Path, float]:
    """Resolve starts. In a repeated hour, a site's recordings in one folder do not overlap."""
    lengths = {one.recording.path: one.recording.duration_seconds for one in corpus.sources}
    instants, ends = {}, dict[tuple[str, Path], datetime]()
    for path in sorted(stated, key=lambda path: stated[path].replace(tzinfo=None)):
        recorder = site[path], path.parent
        start = resolve_start(stated[path], zone, after=ends.get(recorder))
        if start.utcoffset() == resolve_start(stated[path], zone).utcoffset():
            ends[recorder] = start + timedelta(seconds=lengths[path])
        instants[path] = start.timestamp()
    return instants


def _read_tables(
    tables: Sequence[Events], paths: Sequence[Path]
) -> tuple[dict[Path, datetime], dict[Path, float]]:
    """Read the `start_time` and `full_scale_db` that tables give to recordings. The last wins."""
    starts: dict[Path, datetime] = {}
    levels: dict[Path, float] = {}
    for table in tables:
        if table.start_time is None and table.full_scale_db is None:
            continue
        file = match_files(table.files, paths)[table.file_index]
        if table.full_scale_db is not None:
            values = zip(file.tolist(), table.full_scale_db.tolist(), strict=True)
            levels |= {paths[at]: level for at, level in values if at >= 0 and not np.isnan(level)}
        for path, text in per_file(table.name, "start_time", paths, file, table.start_time).items():
            if start := _parse_time(text):
                starts[path] = start
            elif text.lower() not in MISSING:
                raise EarsightError(
                    f"{table.name} gives {path.name} the start_time {text!r}; "
                    "write it as 2026-05-14 06:30:00, with +02:00 if it has a zone"
                )
    return starts, levels


def _parse_time(text: str) -> datetime | None:
    """Read a date and a time of day. A date alone is no start."""
    if found := _TIME.fullmatch(text.upper()):
        year, month, day, hour, rest, fraction, zone = found.groups(default="")
        time = f"{hour:0>2}{rest}{fraction}{zone.replace('UTC', 'Z')}"
        with suppress(ValueError):
            start = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{time}")
            return start if 1900 < start.year < 3000 else None
    return None


def _folder_names(folders: Collection[Path]) -> dict[Path, str]:
    """Name each folder by as little of the end of its path as tells them all apart.

    Recorders make a folder for each day, such as `20260514`, which is named as the one above it.
    """
    homes = {one: one.parent if _DAY_FOLDER.fullmatch(one.name) else one for one in folders}
    depth, names = 0, dict.fromkeys(folders, "")
    while not depth or len(set(names.values())) < len(set(homes.values())):
        depth += 1
        names = {folder: "/".join(home.parts[-depth:]) for folder, home in homes.items()}
    return names


def _overlaps(corpus: Corpus, deployments: dict[Path, Deployment]) -> list[str]:
    """Name two recordings of one site that cover the same time, if there are any."""
    spans = sorted(
        (one.site, one.start, one.start + source.recording.duration_seconds, path.name)
        for source, (path, one) in zip(corpus.sources, deployments.items(), strict=True)
        if not np.isnan(one.start)
    )
    for (site, _, end, name), (next_site, start, _, next_name) in pairwise(spans):
        if site == next_site and start < end - _SLACK_SECONDS:
            return [
                f"Recordings of {site} overlap in time, such as {name} and {next_name}. "
                "Both are counted, in events and in seconds heard."
            ]
    return []
