"""Train on one side of each split, and score the other."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from earsight.base.arrays import Bools, Floats
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.splits import Folds
from earsight.extract.sources import windows_of
from earsight.papers.splits import ComparisonSplits
from earsight.sounds.classifier import apply_to_blocks
from earsight.sounds.pipeline import SoundFeatures, learn
from earsight.tables.names import class_columns
from earsight.tables.scores import Scores
from earsight.tracking.tracks import Tracks


def only(features: SoundFeatures, recordings: Bools) -> SoundFeatures:
    """Keep some recordings."""
    if recordings.all():
        return features
    sources = tuple(compress(features.corpus.sources, recordings))
    rows = recordings[features.video.windows.file_index]
    video = features.video.take(rows)
    return replace(
        features,
        corpus=replace(features.corpus, sources=sources),
        blocks=features.front_ends.gather(features.extraction, sources),
        video=replace(video, windows=windows_of(sources, features.recipe.window_seconds)),
        stream=features.stream[rows],
    )


def with_video_labels(features: SoundFeatures) -> SoundFeatures:
    """Forget people's labels."""
    return replace(features, tables=())


def with_human_labels(features: SoundFeatures) -> SoundFeatures:
    """Forget the video labels."""
    unknown = np.full_like(features.video.values, np.nan)
    video = replace(features.video, values=unknown)
    return replace(features, video=video, stream=unknown, tracks=Tracks({}))


def score_test_set(
    features: SoundFeatures, splits: ComparisonSplits, usable: Bools, seed: int
) -> tuple[Scores, Sequence[str]]:
    """Score each split's test set with a classifier that saw only its `usable` training set.

    Returns:
        Scores that are unknown outside the test sets, and the classes that could not be learned.
    """
    sound, window_seconds = features.blocks, features.recipe.window_seconds
    windows, classes = features.video.windows, features.video.classes
    shape = (len(sound.file_index), BLOCK_SECONDS // window_seconds, len(classes))
    by_block = np.full(shape, np.nan, np.float32)
    unlearned = np.zeros(len(classes), bool)
    for one in splits.each:
        train, blocks = one.train & usable, np.flatnonzero(one.test[sound.file_index])
        subset = only(features, train)
        constant = _constant_answers(subset)
        by_block[blocks] = constant
        unlearned |= np.isfinite(constant)
        if np.isnan(constant).any():
            # With one fold nothing is held out, and calibration splits the sites for itself.
            folds = Folds(splits.group[train], np.zeros(train.sum(), int), ("train",))
            training = learn(subset, seed, folds=folds)
            columns = class_columns(training.targets.labels.classes, classes)
            cells = np.ix_(blocks, np.arange(shape[1]), columns)
            by_block[cells] = apply_to_blocks(training.classifier, sound, blocks, window_seconds)[0]
    values = sound.by_window(by_block, windows, window_seconds)
    return Scores(windows, classes, values), list(compress(classes, unlearned))


def _constant_answers(features: SoundFeatures) -> Floats:
    """Give 0 for a class without positives, 1 for one without negatives, and else NaN."""
    positive, negative = (count.any(axis=0) for count in features.targets().per_file())
    return np.where(positive & negative, np.nan, positive)
