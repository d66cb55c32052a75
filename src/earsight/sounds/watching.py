"""Watch a long corpus in rounds, until more of it no longer teaches a probe."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from earsight.base.arrays import Bools, Floats, Ints
from earsight.base.periods import HOUR, hours_text
from earsight.base.progress import note
from earsight.base.splits import make_folds
from earsight.corpus.classes import SoundClasses
from earsight.corpus.inputs import Corpus
from earsight.corpus.sites import Places
from earsight.extract.chunks import Chunk, stretches_of
from earsight.extract.extraction import Extraction, extract
from earsight.extract.sources import SourceFile
from earsight.labels.video import video_labels
from earsight.recipes.sounds_recipe import SoundsRecipe, WatchSettings
from earsight.runs.description import RANDOM, Watching, WatchRound
from earsight.runtime.workspace import Workspace
from earsight.sounds.features import FrontEnds
from earsight.sounds.probe import Listened, Probe
from earsight.sounds.selection import Picker, random_order
from earsight.tables.events import Events
from earsight.tables.scores import Windows
from earsight.tracking.tracker import Tracker
from earsight.tracking.tracks import Tracks
from earsight.training.loop import seeded

_FOLDS = 5
_ROUNDS_COMPARED = 2
"""Quality has stopped rising when this many rounds together have added too little."""


@dataclass(frozen=True, eq=False)
class Watched:
    """The stretches that were watched, each with its reason, and what was seen in them."""

    reasons: Mapping[Chunk, str]
    tracks: Tracks
    extraction: Extraction
    record: Watching

    @cached_property
    def table(self) -> Events:
        """The stretches, with their reasons as labels."""
        return Events.of(
            (one.source.recording.path, one.start_seconds, one.start_seconds + _length(one), reason)
            for one, reason in self.reasons.items()
        )


def rows_of(stretch: Chunk, file: int, windows: Windows) -> slice:
    """Give the windows of a stretch, whose recording is `file` among theirs."""
    rows = windows.rows_of(file)
    span = np.searchsorted(
        windows.start_seconds[rows], [stretch.start_seconds, stretch.end_seconds]
    )
    return slice(*(rows.start + span))


def needs_rounds(corpus: Corpus, tracker: Tracker, settings: WatchSettings) -> bool:
    """Tell whether there is more video for the detector than is to be watched."""
    seconds = sum(source.recording.duration_seconds for source in _filmed(corpus))
    if tracker.detector is None and seconds > (settings.seconds or seconds):
        note(f"--watch {settings.amount} changes nothing: all of --boxes is used")
    most = settings.seconds or settings.all_below_hours * HOUR
    return tracker.detector is not None and seconds > most


def watch_in_rounds(
    corpus: Corpus,
    heard: Extraction,
    places: Places,
    tracker: Tracker,
    front_ends: FrontEnds,
    classes: SoundClasses,
    recipe: SoundsRecipe,
    workspace: Workspace,
    seed: int,
) -> Watched:
    """Watch part of a corpus, given its band statistics. People's labels have no say in which."""
    settings, extractors = recipe.watch, [*tracker.extractors, *front_ends.extractors[1:]]
    sources = sorted(_filmed(corpus), key=lambda source: source.fingerprint)
    stretches = [stretch for source in sources for stretch in stretches_of(source)]
    length, order = np.array([*map(_length, stretches)]), random_order(stretches, seed)
    site, fold = _sites_and_folds(corpus, places, stretches, seed)
    # One thread, so that no sum, and so no choice, depends on the number of cores.
    with seeded(seed, threads=1):
        listened = Listened.of(heard, front_ends.extractors[0], stretches)
        picker = Picker(listened, site)
    usable = np.add.reduceat(listened.audible, listened.first_second) > 0
    reason, round_of = np.full(len(stretches), "", object), np.full(len(stretches), -1)
    first = settings.first_round_minutes * 60 * (length.sum() / HOUR) ** 0.5
    extraction, sizes = Extraction(corpus.sources, (), workspace.cache), []
    labels = scores = np.empty((0, len(classes)), np.float32)

    def draw(seconds: float) -> None:
        # A stretch that was picked earlier joins too, or the share would lack the likes of it.
        drawn = order[usable[order]]
        reason[drawn[np.cumsum(length[drawn]) - length[drawn] < seconds]] = RANDOM

    for number in count():
        goal = min(first * settings.growth**number, settings.seconds or np.inf)
        everything = goal >= length[usable].sum()
        draw(goal * (settings.random_share if number and not everything else 1))
        if number and (wanted := goal - length[reason != ""].sum()) > 0:
            with seeded(seed, threads=1):
                for at, why in picker.picks(reason != "", usable & (reason == ""), labels, scores):
                    reason[at] = why
                    if (wanted := wanted - length[at]) <= 0:
                        break
        round_of[(reason != "") & (round_of < 0)] = number

        chosen = frozenset(stretches[at] for at in np.flatnonzero(reason != ""))
        lost = tuple(one for one in extraction.skipped if not one.partly_read)
        extraction = extract(extraction.sources, extractors, workspace, chosen)
        extraction = replace(extraction, skipped=lost + extraction.skipped)
        kept = set(extraction.sources)
        usable &= [stretch.source in kept for stretch in stretches]
        reason[~usable] = ""
        tracks = tracker.tracks(extraction)
        labels = _labels(tracks, listened, reason != "", classes, recipe)
        with seeded(seed, threads=1):
            probe = Probe.fit(listened, labels, round_of, fold, reason == RANDOM, number + 1)
        scores = probe.scores
        sizes.append(float(length[reason != ""].sum()))
        note(f"Watched {hours_text(sizes[-1])} of {hours_text(length.sum())}")
        settled = not settings.seconds and has_settled(probe.curve, settings.least_gain)
        if settled or everything or goal == settings.seconds:
            break

    watched = np.flatnonzero(reason != "").tolist()
    seconds_by_reason: Counter[str] = Counter()
    for at in watched:
        seconds_by_reason[reason[at]] += round(length[at])
    record = Watching(
        total_seconds=length.sum(),
        seconds_by_reason=dict(seconds_by_reason),
        sites=len(np.unique(site)),
        watched_sites=len(np.unique(site[watched])),
        ended="everything" if everything else "settled" if settled else "asked",
        rounds=tuple(
            WatchRound(seconds=size, average_precision=_measured(classes, row))
            for size, row in zip(sizes, probe.curve, strict=True)
        ),
    )
    return Watched({stretches[at]: reason[at] for at in watched}, tracks, extraction, record)


def _filmed(corpus: Corpus) -> list[SourceFile]:
    return [source for source in corpus.sources if source.recording.picture_size]


def _length(stretch: Chunk) -> float:
    return min(stretch.seconds, stretch.source.recording.duration_seconds - stretch.start_seconds)


def _sites_and_folds(
    corpus: Corpus, places: Places, stretches: Sequence[Chunk], seed: int
) -> tuple[Ints, Ints]:
    """Give each stretch's site, and its fold for the probe. One recording is cut into periods."""
    fingerprints, file = [one.fingerprint for one in corpus.sources], corpus.paths
    index = {path: at for at, path in enumerate(file)}
    rows = [index[stretch.source.recording.path] for stretch in stretches]
    groups = places.held_out_together(corpus)
    folds = make_folds(groups, fingerprints, count=_FOLDS, seed=seed, together=corpus.together)
    fold = folds.fold[rows]
    if len(np.unique(fold)) == 1:
        fold = np.arange(len(stretches)) * _FOLDS // len(stretches)
    return np.unique(places.groups(corpus), return_inverse=True)[1][rows], fold


def _labels(
    tracks: Tracks, listened: Listened, watched: Bools, classes: SoundClasses, recipe: SoundsRecipe
) -> Floats:
    """Give the video labels of `listened`'s seconds, with NaN outside the `watched` stretches."""
    labels = np.full((len(listened.audible), len(classes)), np.nan, np.float32)
    stretches = [listened.stretches[at] for at in np.flatnonzero(watched).tolist()]
    file = {source: at for at, source in enumerate(dict.fromkeys(one.source for one in stretches))}
    if stretches:
        by_second = recipe.model_copy(update={"window_seconds": 1})
        video = video_labels(tracks, list(file), classes, by_second)
    for stretch, first in zip(stretches, listened.first_second[watched].tolist(), strict=True):
        own = video.values[rows_of(stretch, file[stretch.source], video.windows)]
        labels[first : first + len(own)] = own
    return labels


def has_settled(curve: Floats, least_gain: float) -> bool:
    """Tell whether the last rounds are measured, and added too little mean AP.

    Each class weighs as its AP does, or the noise of one that is not learned could hide a gain.
    """
    if len(curve) <= _ROUNDS_COMPARED or np.isnan(curve[-1]).all():
        return False
    gains = curve[-1] - curve[-1 - _ROUNDS_COMPARED]
    return bool(np.nansum(gains * curve[-1]) < least_gain * np.nansum(curve[-1]))


def _measured(classes: SoundClasses, row: Floats) -> dict[str, float]:
    pairs = zip(classes, row.round(4).tolist(), strict=True)
    return {name: value for name, value in pairs if np.isfinite(value)}
