"""Measure a trained classifier on sound that it should ignore, and on changed copies of its own."""

from collections.abc import Iterator

import numpy as np

from earsight.base.arrays import Bools, Floats
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.progress import track
from earsight.media.arrays import to_mono
from earsight.media.blocks import SoundRequest
from earsight.media.read import read_blocks
from earsight.runs.description import Robustness
from earsight.runtime.network import Network
from earsight.sounds.classifier import apply_to_blocks
from earsight.sounds.pipeline import SoundFeatures, Training
from earsight.tables.scores import DECISION_POINT
from earsight.training import synthetic

_BLOCKS = 24
_EACH_KIND = 4
_MOST_BACKGROUND_BLOCKS = 2000
_HISS, _NARROW_RATE, _SHIFT_SECONDS = 0.1, 8000, 0.25


def measure_robustness(model: Network, features: SoundFeatures, training: Training) -> Robustness:
    """Run the exported `model` on new synthetic clips and on a sample of the corpus."""
    classes, rate = training.held_out.classes, model.info.sample_rate
    rng = np.random.default_rng(1)  # The clips that taught it came from seed 0.

    def decisions(sound: Floats) -> Bools:
        return np.asarray(model(sound[None].astype(np.float32))[0][0] >= DECISION_POINT)

    def shares(flags: list[Bools]) -> dict[str, float]:
        means = np.concatenate(flags).mean(axis=0).round(4).tolist() if flags else ()
        return dict(zip(classes, means, strict=False))

    clips = (synthetic.synthesise(kind, rng) for kind in list(synthetic.KINDS) * _EACH_KIND)
    alarms = [decisions(to_mono(clip, synthetic.RATE, rate)) for clip in clips]
    flips: dict[str, list[Bools]] = {"hiss": [], "bandwidth": [], "shift": []}
    for sound in _sample(features, rate):
        narrow = to_mono(to_mono(sound, rate, _NARROW_RATE), _NARROW_RATE, rate)
        copies = (
            sound + rng.normal(0, _HISS * sound.std(), len(sound)),
            np.resize(narrow, len(sound)),
            np.pad(sound, (int(_SHIFT_SECONDS * rate), 0), "symmetric")[: len(sound)],
        )
        original = decisions(sound)
        for flipped, copy in zip(flips.values(), copies, strict=True):
            flipped.append(decisions(copy) != original)
    on_background = _background_alarms(features, training)
    return Robustness(
        synthetic_alarms=shares(alarms),
        background_alarms=shares(on_background),
        flipped_by_hiss=shares(flips["hiss"]),
        flipped_by_bandwidth=shares(flips["bandwidth"]),
        flipped_by_shift=shares(flips["shift"]),
        synthetic_windows=sum(map(len, alarms)),
        background_windows=sum(map(len, on_background)),
        changed_windows=sum(map(len, flips["hiss"])),
    )


def _sample(features: SoundFeatures, rate: int) -> Iterator[Floats]:
    """Decode blocks from all over the corpus, but none that was picked for what it might teach."""
    bands, request = features.blocks.bands, SoundRequest(rate)
    windows, seconds = features.video.windows, features.recipe.window_seconds
    picked = features.blocks.by_block(features.picked, windows, seconds, False).any(axis=1)
    heard = np.flatnonzero((bands.known & ~bands.silent).any(axis=1) & ~picked)
    for block in track(heard[:: -(-len(heard) // _BLOCKS)].tolist(), "Measuring robustness"):
        file = bands.file_index[block]
        start = int(block - np.searchsorted(bands.file_index, file)) * BLOCK_SECONDS
        recording = features.corpus.sources[file].recording
        read = read_blocks(recording, sound=[request], start_seconds=start, end_seconds=start + 1)
        yield from (one.sound[request].samples[0] for one in read)


def _background_alarms(features: SoundFeatures, training: Training) -> list[Bools]:
    """Score each background recording with the model of the fold that it was held out with."""
    if (background := features.background) is None:
        return []
    own_features, window = background.features, features.recipe.window_seconds
    seconds = own_features.bands.known & ~own_features.bands.silent
    heard = np.asarray(seconds.reshape(len(seconds), -1, window).any(axis=2))
    blocks = np.arange(0, len(heard), len(heard) // _MOST_BACKGROUND_BLOCKS + 1)
    models, alarms = training.unseen.classifiers, []
    for fold, model in enumerate(models):
        if len(own := blocks[background.recording[blocks] % len(models) == fold]):
            scores = apply_to_blocks(model, own_features, own, window)[0]
            alarms.append(scores[heard[own]] >= DECISION_POINT)
    return [one for one in alarms if len(one)]
