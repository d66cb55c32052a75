"""Settle, on held-out blocks, how each class's logits are averaged, scaled and counted."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from earsight.base.arrays import Floats, Ints
from earsight.metrics.tagging import average_precision
from earsight.sounds.classifier import ClassFit
from earsight.sounds.training_set import TrainingSet
from earsight.tables.scores import DECISION_POINT
from earsight.training.calibration import Calibration, calibrate

USUAL_HEAD_SHARE = 0.6
_ENOUGH_WINDOWS = 100
_ENOUGH_RECORDINGS = 20
"""People's labels calibrate a class once there are this many positives, and as many negatives."""
_CLEAR_GAIN, ENOUGH_BLOCKS = 0.05, 100
"""The head is less robust, so it must add this much AP, on this many blocks with the class."""
_DISTRACTORS_REJECTED = 0.98
_PASSES_FROM = 0.1, 0.15, 0.4
"""The least, usual and greatest. Below the least, a quiet road's own swells would be counted."""


def fit_class(
    data: TrainingSet,
    column: int,
    blocks: Ints,
    held_out: Sequence[Floats],
    on_distractors: Floats,
    share: float | None,
) -> ClassFit:
    """Settle one class.

    Args:
        data: The labels.
        column: The class.
        blocks: The validation blocks.
        held_out: The network's logits, the head's and the counter's peaks there, as from `Experts`.
        on_distractors: The network's logits and the head's, for distractors that are negatives.
        share: The head's, or None to give it the usual one only if that is clearly better.
    """
    logits = [np.where(data.audible[blocks], one, np.nan) for one in held_out[:2]]
    if share is None:
        alone, both = (
            _pairs(data, column, blocks, _mean(logits, s)) for s in (0, USUAL_HEAD_SHARE)
        )
        enough = (data.target[blocks, :, column] >= DECISION_POINT).any(axis=1).sum()
        share = 0.0
        if alone and both and enough >= ENOUGH_BLOCKS:
            before, after = (average_precision(y >= DECISION_POINT, x) for y, x, _ in (alone, both))
            share = USUAL_HEAD_SHARE * (after - before >= _CLEAR_GAIN)

    mean = _mean(logits, share)
    calibration, against = Calibration(), "nothing"
    if (pairs := _pairs(data, column, blocks, mean)) is not None:
        alarms = _mean(list(on_distractors), share)
        least = np.quantile(alarms, _DISTRACTORS_REJECTED) if alarms.size else -np.inf
        calibration, against = calibrate(*pairs[:2], least_logit=float(least)), pairs[2]
    if not np.isfinite(data.passes[..., column]).any():
        return ClassFit(share, calibration, against, 0)
    reference = data.passes[blocks, :, column]
    evidence = held_out[2] * expit(calibration.slope * mean + calibration.offset)[..., None]
    known = np.isfinite(reference + mean)
    return ClassFit(share, calibration, against, _unbiased(evidence[known], reference[known].sum()))


def _unbiased(evidence: Floats, passes: float) -> float:
    """Give the threshold at which false pass-bys and missed ones cancel, within its limits."""
    least, usual, most = _PASSES_FROM
    if not (count := round(passes)):
        return usual
    ranked = np.pad(np.sort(evidence, axis=None)[::-1], (0, count + 1))
    return float(np.clip(ranked[count - 1 : count + 1].mean(), least, most))


def _mean(logits: Sequence[Floats], share: float) -> Floats:
    of_network, of_head = logits
    return of_network + share * (of_head - of_network)


def _pairs(
    data: TrainingSet, column: int, blocks: Ints, logits: Floats
) -> tuple[Floats, Floats, str] | None:
    """Give labels with their logits, and whose they are: people's if there are enough."""
    target = data.target[blocks, :, column]
    usable = ~np.isnan(logits) & ~np.isnan(target)
    peaks = np.full(len(data.weak), np.nan, np.float32)
    np.fmax.at(peaks, data.file_index[blocks], np.fmax.reduce(logits, axis=1))
    weak = data.weak[:, column]
    tagged = ~np.isnan(peaks) & ~np.isnan(weak)
    people = usable & data.representative[blocks, :, column]
    source = "human labels" if data.human[blocks, :, column][usable].all() else "video labels"
    choices = [
        (target[people], logits[people], "human labels", _ENOUGH_WINDOWS),
        (weak[tagged], peaks[tagged], "human labels, per recording", _ENOUGH_RECORDINGS),
        (target[usable], logits[usable], source, 1),
        (weak[tagged], peaks[tagged], "human labels, per recording", 1),
    ]
    for reference, held_out, against, enough in choices:
        positives = np.count_nonzero(reference >= DECISION_POINT)
        if min(positives, len(reference) - positives) >= enough:
            return reference, held_out, against
    return None
