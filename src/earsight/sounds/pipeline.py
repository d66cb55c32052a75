"""The steps from recordings to a validated sound classifier, which several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earsight.base.arrays import Bools, Floats, Ints
from earsight.base.clock import count_windows
from earsight.base.errors import EarsightError, Skipped
from earsight.base.splits import Folds, make_folds
from earsight.corpus.classes import SoundClasses, parse_classes
from earsight.corpus.duplicates import extract_for_training
from earsight.corpus.groups import infer_groups
from earsight.corpus.human_labels import check_times
from earsight.corpus.inputs import Corpus, Inputs, Listing, open_corpus
from earsight.corpus.sites import Places, place
from earsight.extract.chunks import Chunk, stretches_of
from earsight.extract.extraction import Extraction, extract
from earsight.extract.objects import ObjectExtractor
from earsight.extract.sources import windows_of
from earsight.labels.passes import pass_bys
from earsight.labels.video import labels_and_streams, site_notes
from earsight.metrics.verdict import Verdict
from earsight.recipes.sounds_recipe import SoundsRecipe
from earsight.runs.description import RANDOM
from earsight.runs.manifest import ModelRecord
from earsight.runtime.workspace import Workspace
from earsight.sounds.background import Background, extract_background, open_background
from earsight.sounds.classifier import ClassFit, Classifier
from earsight.sounds.distractors import Distractors, synthetic_distractors
from earsight.sounds.example_head import ExampleHead
from earsight.sounds.features import BlockFeatures, FrontEnds
from earsight.sounds.learnable import keep_learnable, rarest_class, validation_notes
from earsight.sounds.passes import pass_counts
from earsight.sounds.targets import Targets, combine
from earsight.sounds.train import HeldOut, train_classifier
from earsight.sounds.watching import Watched, needs_rounds, rows_of, watch_in_rounds
from earsight.tables.events import Events
from earsight.tables.groups import group_events
from earsight.tables.limits import MAX_CELLS, MAX_CLASSES
from earsight.tables.names import class_columns, class_key
from earsight.tables.read import TableLike
from earsight.tables.reference import reference_for
from earsight.tables.scores import KEY_COLUMNS, RESERVED_NAMES, Scores
from earsight.tables.spans import covered
from earsight.tracking.tracker import prepare_tracker
from earsight.tracking.tracks import Tracks


@dataclass(frozen=True, eq=False)
class SoundFeatures:
    """Everything slow about a corpus: its features and its video labels."""

    recipe: SoundsRecipe
    classes: SoundClasses
    corpus: Corpus
    places: Places
    tables: tuple[Events, ...]
    """People's labels, with rows for the sounds of `classes`."""
    extraction: Extraction
    detector: ObjectExtractor | None
    tracks: Tracks
    front_ends: FrontEnds
    blocks: BlockFeatures
    video: Scores
    stream: Floats
    """`[window, class]`: a score where `video` is unknown only for steady traffic."""
    distractors: Distractors | None
    background: Background | None
    watched: Watched | None = None
    """Set if only a part was watched. `blocks` then has that part, and what people labelled."""

    @cached_property
    def seen(self) -> Bools:
        """`[window]`: it was watched, or there were no rounds."""
        windows = self.video.windows
        return covered(windows, self.watched.table) if self.watched else np.ones(len(windows), bool)

    @cached_property
    def picked(self) -> Bools:
        """`[window]`: it was watched, and is not in the random share."""
        watched = self.watched.table if self.watched else Events.of([])
        return covered(self.video.windows, watched.take(watched.label != RANDOM))

    @property
    def unbiased_video(self) -> Scores:
        """The video labels of the random share, which is everything if all was watched."""
        return replace(self.video, values=np.where(self.picked[:, None], np.nan, self.video.values))

    def heard_in_full(self, workspace: Workspace) -> "SoundFeatures":
        """Give the same with features of all the sound, for classes that video does not teach."""
        if self.watched is None:
            return self
        extraction = extract(self.corpus.sources, self.front_ends.extractors, workspace)
        blocks = self.front_ends.gather(extraction, self.corpus.sources)
        return replace(self, extraction=extraction, blocks=blocks, watched=None)

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        """The files that could not be used, of the inputs and of the background."""
        return self.corpus.skipped + (self.background.corpus.skipped if self.background else ())

    def models(self) -> dict[str, ModelRecord]:
        """Describe the networks that were used, by their settings' names."""
        encoder = self.front_ends.encoder
        models = {"sound_encoder": ModelRecord.of(encoder)} if encoder else {}
        if self.detector is not None:
            models["detector"] = ModelRecord.of(self.detector.landscape)
        return models

    def targets(self) -> Targets:
        """Lay people's labels over the video's, wherever there is sound."""
        known, silent = self.blocks.hearing(self.video.windows, self.recipe.window_seconds)
        rule = self.recipe.labels
        vehicle = np.array(
            [bool(set(own) & set(rule.vehicles)) for own in self.classes.values()], bool
        )
        seen = pass_bys(self.tracks, self.classes, rule)
        targets = combine(self.video, self.tables, known & ~silent)
        intermittent = ~vehicle & (rule.rule == "audibility")
        passes = pass_counts(self.video, seen, self.tables, vehicle & (self.recipe.head.share != 1))
        stream = np.where(np.isnan(targets.labels.values), self.stream, np.nan)
        stream[~known | silent] = np.nan
        targets = replace(targets, intermittent=intermittent, passes=passes, stream=stream)
        if self.watched is None:
            return targets
        windows = self.video.windows
        unwatched = ~self.seen[:, None] & ~targets.human
        # A whole-file label is measured by the file's highest score, wherever that lies.
        tagged = (targets.weak == 1)[windows.file_index] & np.isnan(self.video.values)
        picked = self.picked[:, None] & ~targets.human & ~tagged
        return replace(targets, passes=np.where(unwatched, np.nan, passes), picked=picked)


@dataclass(frozen=True, eq=False)
class Training:
    """A classifier, its targets, and its scores on the sites that it had not seen."""

    classifier: Classifier | ExampleHead
    targets: Targets
    folds: Folds
    unseen: HeldOut
    notes: tuple[str, ...]
    unlearned: dict[str, Verdict]
    more_parts: tuple[ExampleHead, ...] = ()

    @property
    def parts(self) -> tuple[Classifier | ExampleHead, ...]:
        """The models whose columns, side by side, are the run's classes."""
        return self.classifier, *self.more_parts

    @property
    def fits(self) -> list[ClassFit]:
        return [fit for part in self.parts for fit in part.fits]

    @property
    def held_out(self) -> Scores:
        return self.unseen.scores


def choose_classes(
    classes: str | Sequence[str] | None, labels: Events | None, recipe: SoundsRecipe
) -> SoundClasses:
    """Take the classes asked for, else those of people's labels, else the recipe's."""
    if classes is not None:
        return parse_classes(classes)
    if labels is None:
        return parse_classes(recipe.classes)
    if (count := len(labels.classes)) > MAX_CLASSES:
        raise EarsightError(f"{labels.name} has {count:,} classes; the limit is {MAX_CLASSES:,}")
    if taken := [name for name in labels.classes if class_key(name) in RESERVED_NAMES]:
        raise EarsightError(
            f"{labels.name} has a class {taken[0]!r}, and that name is taken; "
            "rename it, or name the others with --classes"
        )
    if labels.classes and labels.state is None:
        return {name: (name.lower(),) for name in labels.classes}
    # Answers about a few classes say nothing against learning the usual ones too.
    usual = parse_classes(recipe.classes)
    new = zip(labels.classes, class_columns(labels.classes, list(usual)) < 0, strict=True)
    return usual | {name: (name.lower(),) for name, is_new in new if is_new}


def extract_features(
    inputs: Inputs | Listing,
    classes: SoundClasses,
    tables: Sequence[Events],
    sites: TableLike | None,
    recipe: SoundsRecipe,
    workspace: Workspace,
    *,
    boxes: TableLike | Tracks | None = None,
    background: Inputs | None = None,
    watch_seed: int | None = None,
) -> SoundFeatures:
    """Watch and listen to the recordings, or take the results from the cache.

    With `watch_seed`, a long corpus is watched only in part, as the recipe says.
    """
    corpus, places = place(open_corpus(inputs, workspace.cache, "sound"), sites, tables)
    _check_size(corpus, classes, recipe)
    for table in tables:
        check_times(table, corpus)
    tables = [group_events(table, classes) for table in tables]
    named = {class_key(name) for table in tables for name in table.classes}
    labelled = {name for name in classes if class_key(name) in named}
    tracker = None
    if classes:
        tracker = prepare_tracker(
            corpus, places, classes, recipe, workspace, boxes=boxes, labelled=labelled
        )
    if classes and tracker is None and not tables:
        raise EarsightError(
            "there is no picture to learn from; give labels with --labels, or --examples"
        )
    without = None if background is None else open_background(background, corpus, recipe, workspace)
    front_ends = FrontEnds.of(recipe, workspace)
    watched = None
    if tracker and watch_seed is not None and needs_rounds(corpus, tracker, recipe.watch):
        corpus, extraction = extract_for_training(corpus, front_ends.extractors[:1], workspace)
        places = infer_groups(corpus, places, classes, workspace.cache)
        watched = watch_in_rounds(
            corpus, extraction, places, tracker, front_ends, classes, recipe, workspace, watch_seed
        )
        corpus, tracks = corpus.after(watched.extraction), watched.tracks
        used = frozenset([*watched.reasons, *_labelled_stretches(corpus, classes, tables)])
        extraction = extract(corpus.sources, front_ends.extractors, workspace, used)
        corpus = corpus.after(extraction)
    else:
        extractors = [*front_ends.extractors, *(tracker.extractors if tracker else [])]
        corpus, extraction = extract_for_training(corpus, extractors, workspace)
        places = infer_groups(corpus, places, classes, workspace.cache)
        tracks = tracker.tracks(extraction) if tracker else Tracks({})
    video, stream = labels_and_streams(tracks, corpus.sources, classes, recipe)
    if watched:  # Labels reach a few seconds past what was seen.
        unwatched = ~covered(video.windows, watched.table)
        video.values[unwatched] = stream[unwatched] = np.nan
    heard = None if without is None else extract_background(without, front_ends, workspace)
    distractors = None
    if recipe.mixtures.alone or recipe.mixtures.mixed:
        distractors = synthetic_distractors(front_ends, workspace.cache)
        if heard is not None:
            distractors = distractors.with_background(heard.features, heard.recording)
    return SoundFeatures(
        recipe,
        classes,
        corpus,
        places,
        tuple(tables),
        extraction,
        tracker.detector if tracker else None,
        tracks,
        front_ends,
        front_ends.gather(extraction, corpus.sources),
        video,
        stream,
        distractors,
        heard,
        watched,
    )


def _labelled_stretches(
    corpus: Corpus, classes: SoundClasses, tables: Sequence[Events]
) -> list[Chunk]:
    """List the stretches of which people have said something."""
    windows = windows_of(corpus.sources)
    spoken = np.zeros(len(windows), bool)
    for table in tables:
        said = reference_for(table, windows, tuple(classes))
        spoken |= np.isfinite(said.strong).any(axis=1)
        spoken |= np.isfinite(said.weak[windows.file_index]).any(axis=1)
    return [
        stretch
        for file, source in enumerate(corpus.sources)
        for stretch in stretches_of(source)
        if spoken[rows_of(stretch, file, windows)].any()
    ]


def _check_size(corpus: Corpus, classes: SoundClasses, recipe: SoundsRecipe) -> None:
    """Refuse, before the long work, a run whose tables could not be read again."""
    durations = (source.recording.duration_seconds for source in corpus.sources)
    windows = sum(count_windows(duration, recipe.window_seconds) for duration in durations)
    if (cells := windows * (len(classes) + len(KEY_COLUMNS))) > MAX_CELLS:
        raise EarsightError(
            f"{len(classes):,} classes in {windows:,} windows make a table of {cells:,} cells; "
            f"the limit is {MAX_CELLS:,}, so choose fewer with --classes, or raise window_seconds"
        )


def deal_folds(features: SoundFeatures, seed: int, strata: Ints | None = None) -> Folds:
    """Divide the recordings, with each site and each set of duplicates in one fold."""
    recipe, corpus = features.recipe, features.corpus
    return make_folds(
        features.places.held_out_together(corpus),
        [source.fingerprint for source in corpus.sources],
        count=recipe.training.folds,
        seed=seed,
        given=features.places.folds(corpus),
        strata=strata,
        together=corpus.together,
    )


def learn(
    features: SoundFeatures,
    seed: int,
    *,
    folds: Folds | None = None,
    targets: Targets | None = None,
) -> Training:
    """Train and validate on the corpus's video labels and tables, or on `targets` made of them."""
    recipe = features.recipe
    targets, unlearned = keep_learnable(targets or features.targets())
    folds = folds or deal_folds(features, seed, rarest_class(targets))
    classifier, held_out = train_classifier(
        features.blocks, targets, folds, features.distractors, recipe, seed
    )
    notes = (*validation_notes(targets, folds), *site_notes(features.tracks))
    unseen = [name for name, verdict in unlearned.items() if verdict == Verdict.NO_POSITIVES]
    if unseen and features.watched and features.watched.record.ended != "everything":
        notes += (f"What was watched shows no {', '.join(unseen)}; --watch all may find some",)
    return Training(classifier, targets, folds, held_out, notes, unlearned)
