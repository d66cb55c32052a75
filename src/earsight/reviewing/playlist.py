"""The recordings and classes of a sitting, and the way to their sound, picture and boxes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from earsight.base.arrays import Ints
from earsight.base.errors import EarsightError
from earsight.base.media_names import find_sound_file
from earsight.corpus.classes import SoundClasses
from earsight.extract.detections import cached_detections
from earsight.extract.sources import SourceFile, identify
from earsight.media.find import absolute_name, why_not_a_file
from earsight.recipes.options import sounds_recipe
from earsight.report.naming import short_names
from earsight.tables.events import Events
from earsight.tables.match import match_files
from earsight.tracking.detected import track_detections
from earsight.tracking.recording import RecordingTracks


class CachedDetections(BaseModel):
    """Where a run of 0.1.0, which holds no tracks, has its boxes in the cache."""

    key: str
    classes: tuple[str, ...]
    reader: int = 1
    """The `READER_VERSION` that decoded their frames."""


@dataclass(frozen=True, eq=False)
class Playlist:
    """Questions name recordings and classes by their positions in `files` and `objects`."""

    cache: Path
    objects: SoundClasses = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    sites: Mapping[Path, str] = field(default_factory=dict)
    sound_offsets: Mapping[Path, float] = field(default_factory=dict)
    stored_tracks: Mapping[Path, RecordingTracks] = field(default_factory=dict)
    detections: CachedDetections | None = None

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The classes that an answer may name."""
        return tuple(self.objects)

    @cached_property
    def names(self) -> list[str]:
        """What the page calls each recording."""
        return short_names(self.files)

    @cached_property
    def site_index(self) -> Ints:
        """A number for each recording's site. One without a site is its own."""
        return np.unique(
            [self.sites.get(one, str(one)) for one in self.files], return_inverse=True
        )[1]

    def placed(self, table: Events) -> "Playlist":
        """Take the sites and sound offsets that a table gives these recordings."""
        file = match_files(table.files, self.files)[table.file_index]
        rows = np.flatnonzero(file >= 0)
        sites, offsets = dict(self.sites), dict(self.sound_offsets)
        if (site := table.site) is not None:
            sites |= {self.files[file[row]]: site[row] for row in rows if site[row]}
        if (offset := table.sound_offset) is not None:
            given = rows[~np.isnan(offset[rows])]
            offsets |= {self.files[file[row]]: offset[row] for row in given}
        return replace(self, sites=sites, sound_offsets=offsets)

    def tracks(self, file: int, source: SourceFile, seconds: float) -> RecordingTracks | None:
        """Give the tracks around a time in a recording, if they are to be had."""
        if (stored := self.detections) is None:
            return self.stored_tracks.get(self.files[file])
        found = cached_detections(
            stored.key, stored.classes, self.cache, source, seconds, stored.reader
        )
        settings = sounds_recipe("default", ()).labels
        return None if found is None else track_detections(found, settings, 1)

    def source(self, file: int) -> SourceFile:
        """Open a recording, with its sound offset."""
        path = self.files[file]
        if reason := why_not_a_file(path):
            raise EarsightError(f"{path} {reason}")
        name = absolute_name(path)
        # Only cached detections need a digest, which would read hours of video to play seconds.
        sources, skipped = identify(
            {name: find_sound_file(name)}, self.cache, by_content=self.detections is not None
        )
        if skipped:
            raise EarsightError(str(skipped[0]))
        if sources[0].recording.sound_path is None:
            raise EarsightError(f"{path} has no sound")
        offset = float(self.sound_offsets.get(path, 0))
        return replace(
            sources[0], recording=replace(sources[0].recording, sound_offset_seconds=offset)
        )
