"""From what a command is given (files, folders, tables, datasets) to recordings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Literal, cast

from earsight.base.errors import EarsightError, Skipped, one_for_each_file
from earsight.base.media_names import find_sound_file
from earsight.extract.extraction import Extraction
from earsight.extract.sources import SourceFile, identify
from earsight.media.find import find_media
from earsight.media.recording import Recording
from earsight.tables.events import Events
from earsight.tables.match import match_files
from earsight.tables.names import BareName
from earsight.tables.read import TableLike, is_table, read_table, table_name, table_path

Inputs = TableLike | Iterable[TableLike]
"""One or more of: a recording, a folder of them, a table with a `file` column, a dataset."""
Need = Literal["sound", "sound alone", "picture", "either"]
"""What each recording must have. With `sound alone`, its picture is not even looked at."""

_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Listing:
    """Recordings, each with its separate sound file or None, not yet opened."""

    files: dict[Path, Path | None]
    skipped: tuple[Skipped, ...]
    tables: tuple[Events, ...]


@dataclass(frozen=True)
class Corpus:
    """The recordings that can be used, and the files that cannot."""

    sources: tuple[SourceFile, ...]
    skipped: tuple[Skipped, ...]
    tables: tuple[Events, ...] = ()
    """The tables among the inputs, which may name sites and folds."""
    duplicates: tuple[tuple[Path, Path], ...] = ()
    """Recordings that share sound, once `extract_for_training` has looked."""

    def __post_init__(self) -> None:
        if self.sources:
            return
        lost = [problem for problem in self.skipped if not problem.partly_read]
        if not lost:
            raise EarsightError("no recordings were found")
        others = f" (and {len(lost) - 1:,} more; `earsight inspect` lists them)"
        raise EarsightError(f"{lost[0]}{others if len(lost) > 1 else ''}")

    @property
    def paths(self) -> list[Path]:
        """The recordings' names."""
        return [source.recording.path for source in self.sources]

    @property
    def together(self) -> list[tuple[int, int]]:
        """The positions of the duplicates, which no split may separate."""
        at = {path: index for index, path in enumerate(self.paths)}
        return [(at[one], at[other]) for one, other in self.duplicates if {one, other} <= at.keys()]

    def after(self, extraction: Extraction) -> "Corpus":
        """Leave out what turned out to be unreadable."""
        skipped = one_for_each_file(self.skipped + extraction.skipped)
        return replace(self, sources=extraction.sources, skipped=skipped)


def as_list(inputs: Inputs) -> list[TableLike]:
    """List one input or several. This uses a generator up, so a command calls it first."""
    one = table_path(inputs) or is_table(inputs)
    return [cast(TableLike, inputs)] if one else list(cast(Iterable[TableLike], inputs))


def as_paths(inputs: Inputs) -> list[Path]:
    """List the inputs that are files or folders, and not tables in memory."""
    return list(filter(None, map(table_path, as_list(inputs))))


def list_inputs(inputs: Inputs) -> Listing:
    """List the recordings that files, folders and tables stand for."""
    named: list[Path] = []
    tables = []
    for one in (given := as_list(inputs)):
        if (path := table_path(one)) and not is_table(path):
            named.append(path)
            continue
        table = read_table(one)
        tables += [table] if isinstance(table, Events) else []
        named += locate(table.files if isinstance(table, Events) else table.windows.files)
    if not given:
        raise EarsightError("no inputs were given")
    files, skipped = find_media(dict.fromkeys(named))
    if not files and not skipped:
        raise EarsightError(f"there are no recordings in {', '.join(map(table_name, given))}")
    pairs = {path: find_sound_file(path) for path in files}
    unusable = _unusable(pairs)
    usable = {path: sound for path, sound in pairs.items() if path not in unusable}
    return Listing(usable, (*skipped, *starmap(Skipped, unusable.items())), tuple(tables))


def _unusable(pairs: Mapping[Path, Path | None]) -> dict[Path, str]:
    """Find the recordings that no table can name, or whose sound file may be another's."""
    owners = defaultdict(set)
    for path, sound in pairs.items():
        if sound is not None:
            owners[sound].add(path.parent)
    reasons = {}
    for path, sound in pairs.items():
        if _UNDECODED.search(str(path)):
            reasons[path] = "has a name that is not UTF-8, which no table can hold; rename it"
        elif sound is not None and len(owners[sound]) > 1 and sound.parent != path.parent:
            other = min(owners[sound] - {path.parent})
            reasons[path] = (
                f"has a namesake in {other}, so {sound} could be the sound of either; "
                "move that file beside its video"
            )
    return reasons


def locate(files: Sequence[Path]) -> list[Path]:
    """Give a table's bare names their paths, by searching the table's folder."""
    lost = [file for file in files if isinstance(file, BareName) and not file.is_file()]
    recordings, _ = find_media(map(Path, sorted({str(file.parent) for file in lost})))
    matched = zip(lost, match_files(lost, recordings).tolist(), strict=True)
    found: dict[Path, Path] = {file: recordings[index] for file, index in matched if index >= 0}
    return [found.get(file, file) for file in files]


def open_corpus(
    inputs: Inputs | Listing, cache: Path, need: Need, *, by_content: bool = True
) -> Corpus:
    """Open every recording, and leave out those that lack what the command needs.

    `by_content` is as for `identify`.
    """
    listing = inputs if isinstance(inputs, Listing) else list_inputs(inputs)
    picture = need != "sound alone"
    sources, unreadable = identify(listing.files, cache, picture=picture, by_content=by_content)
    lacking = [(source, lacks(source.recording, need)) for source in sources]
    unfit = [Skipped(source.recording.path, reason) for source, reason in lacking if reason]
    return Corpus(
        tuple(source for source, reason in lacking if not reason),
        (*listing.skipped, *unreadable, *unfit),
        listing.tables,
    )


def lacks(recording: Recording, need: Need) -> str | None:
    """Say what a recording lacks, if anything, in words that follow its name."""
    if need in ("sound", "sound alone") and recording.sound_path is None:
        return f"has no sound track, and there is no {recording.path.stem}.wav beside it"
    if need == "picture" and recording.picture_size is None:
        return "has no picture"
    return None
