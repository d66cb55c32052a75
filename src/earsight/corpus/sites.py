"""Where each recording was made, and what else the user's tables say about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from earsight.base.arrays import Array, Ints
from earsight.base.errors import EarsightError
from earsight.base.progress import note
from earsight.corpus.human_labels import check_matches
from earsight.corpus.inputs import Corpus
from earsight.tables.events import Events
from earsight.tables.match import match_files
from earsight.tables.names import strings
from earsight.tables.read import TableLike, read_columns, read_events


@dataclass(frozen=True)
class Places:
    """Each recording's site, and its fold if the user fixed one."""

    site: dict[Path, str]
    fold: dict[Path, str]
    inferred: dict[Path, str] = field(default_factory=dict)
    """The groups that `infer_groups` found. It also fills the fields below."""
    clues: tuple[str, ...] = ()
    """What joined them, such as `view`."""
    unknown: frozenset[Path] = frozenset()
    """Recordings about whose place nothing could be inferred."""
    without_site: int = 0
    listed: Sequence[Events] = field(default=(), compare=False)
    """The sites table, if there is one."""

    def sites(self, corpus: Corpus) -> list[str]:
        """Give the sites in order. A recording without one is its own.

        Files that differ only in extension are taken for one recording, converted.
        """
        shared = {path.with_suffix(""): site for path, site in self.site.items()}
        return [
            self.site.get(path) or shared.setdefault(path.with_suffix(""), str(path))
            for path in corpus.paths
        ]

    def groups(self, corpus: Corpus) -> list[str]:
        """Give the sites in order, with the inferred group where a recording has one."""
        pairs = zip(corpus.paths, self.sites(corpus), strict=True)
        return [self.inferred.get(path, site) for path, site in pairs]

    def held_out_together(self, corpus: Corpus) -> list[str]:
        """Give what no split may cut: the groups or, if all are one, single recordings."""
        groups = self.groups(corpus)
        return groups if len(set(groups)) > 1 else self.sites(corpus)

    def claim(self, corpus: Corpus) -> str:
        """Say what the model behind a held-out score had not seen, and no more than is known."""
        if not self.without_site:
            unit = "site" if len(self.site) >= len(corpus.sources) else "fold"
            return f"Each held-out score comes from a model that never saw the recording's {unit}."
        said = f"No site is given for {self.without_site:,} of the recordings."
        by, groups = " or ".join(self.clues) or "name", len(set(self.groups(corpus)))
        if groups == 1:
            return (
                f"{said} By their {by}, all come from one place, so single recordings were held "
                "out. The figures say nothing about other places."
            )
        if self.inferred:
            said += f" {len(self.inferred):,} of them were joined into groups by {by}."
        unit = "recording's group" if self.inferred else "recording"
        return (
            f"{said} Each held-out score comes from a model that never saw the {unit}, but may "
            "have seen its place. If so, the figures are too high: give the sites with --sites."
        )

    def folds(self, corpus: Corpus) -> list[str]:
        """Give the fixed folds in order, with "" for none."""
        return [self.fold.get(path, "") for path in corpus.paths]

    def table(self, corpus: Corpus, fold: Array) -> Events:
        """List the recordings with their sites, and the folds that they were put in."""
        paths = corpus.paths
        site = strings(self.site.get(path) or self.inferred.get(path, "") for path in paths)
        return Events.of([(path, np.nan, np.nan, "") for path in paths], site=site, fold=fold)


def place(
    corpus: Corpus, sites: TableLike | None, labels: Sequence[Events] = ()
) -> tuple[Corpus, Places]:
    """Read sites, folds and sound offsets from every table, `sites` last, and apply the offsets."""
    listed = [] if sites is None else [read_events(sites)]
    paths, places = corpus.paths, Places({}, {}, listed=listed)
    offsets = np.zeros(len(paths))
    for table in listed:
        gives_nothing = all(c is None for c in (table.site, table.start_time, table.full_scale_db))
        if gives_nothing and sites is not None:
            read_columns(sites, ["site"])  # fails, naming the nearest column
        check_matches(
            table,
            [*paths, *(one.path for one in corpus.skipped if not one.partly_read)],
            needed=True,
        )
    for table in (*corpus.tables, *labels, *listed):
        if table.site is None and table.fold is None and table.sound_offset is None:
            continue
        file = match_files(table.files, paths)[table.file_index]
        places.site.update(per_file(table.name, "site", paths, file, table.site))
        places.fold.update(per_file(table.name, "fold", paths, file, table.fold))
        if table.sound_offset is not None:
            given = (file >= 0) & ~np.isnan(table.sound_offset)
            offsets[file[given]] = table.sound_offset[given]
    unlisted = [path for path in paths if path not in places.site]
    if unlisted and (listed or places.site):
        note(f"No site is given for {len(unlisted):,} recordings, such as {unlisted[0]}")
    sources = (
        replace(source, recording=replace(source.recording, sound_offset_seconds=offset))
        if offset
        else source
        for source, offset in zip(corpus.sources, offsets.tolist(), strict=True)
    )
    return replace(corpus, sources=tuple(sources)), places


def per_file(
    table: str | Path, column: str, paths: Sequence[Path], file: Ints, values: Array | None
) -> dict[Path, str]:
    """Give each recording its one value in a column, where `file` is each row's recording."""
    found: dict[Path, str] = {}
    for index, value in zip(file.tolist(), [] if values is None else values.tolist(), strict=False):
        if index >= 0 and value and found.setdefault(paths[index], value) != value:
            raise EarsightError(
                f"{table} gives {paths[index].name} two {column}s: "
                f"{found[paths[index]]!r} and {value!r}"
            )
    return found
