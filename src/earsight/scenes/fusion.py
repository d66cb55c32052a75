"""From the evidence of sound and picture to each second's scene, over a whole recording.

A head gives each second a logit for each class, without the classes' prior, and one more for
whether the second is usable at all. Each modality's logits are averaged over the second's scene,
weighted by that reliability, and a weighted sum of the two averages decides. How far the scene
reaches is the belief of an HMM, so the average stops where the scene changes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earsight.base.arrays import Bools, Floats
from earsight.scenes.classes import softmax

MODALITIES = ("sound", "picture")
_SAME_FRAME = 0.02
"""A picture whose logits move less than this from one second to the next may be frozen."""


class FusionWeights(NamedTuple):
    """Positive numbers are logs, and shares are logits. The defaults are the fit's priors."""

    sound: float = -0.3
    picture: float = 0.3
    sound_alone: float = 0.4
    picture_alone: float = 0.2
    """Added to the modality's weight, as far as the other one is missing or unreliable."""
    prior_in_evidence: float = 0.7
    """How much of the log prior the heads already give: they know a frequent class better."""
    half_trust_seconds: float = -1
    """This many reliable seconds earn half of a modality's weight."""
    usable_slope: float = 0.35
    usable_offset: float = 0
    """Turn a head's last logit into the second's reliability."""
    hmm_sound: float = -0.5
    hmm_picture: float = 0.5
    change: float = -2.5
    """The HMM's probability of drawing a new scene, each second."""
    reach: float = 3
    """The share of an average that carries over to the next second of one scene."""
    repeated_frame: float = -15
    """The share of its reliability that a repeated frame keeps. It is not fitted."""
    still_scene: float = 30
    """Added to that, if the camera seems to have been working. It is not fitted either."""


@dataclass(frozen=True, eq=False)
class Fusion:
    """Fitted weights, and the log of each class's frequency in training."""

    weights: FusionWeights
    log_prior: Floats
    smooth: bool
    """If False, each second is decided alone."""

    def probabilities(
        self, evidence: Floats, known: Bools, silent: Bools, starts: Bools | None = None
    ) -> Floats:
        """Give `[second, class]`, with NaN for a hole in both modalities.

        Args:
            evidence: `[second, modality, class + 1]`, from the heads.
            known: `[second, modality]`: which evidence exists.
            silent: Seconds of digital silence, which are neither `known` nor a hole.
            starts: The first second of each recording, if there are several.
        """
        starts = np.zeros(len(known), bool) if starts is None else starts
        logits = self.logits(evidence[:, None], known[:, None], starts[:, None])[:, 0]
        return np.where((known.any(axis=1) | silent)[:, None], softmax(logits), np.nan)

    def logits(self, evidence: Floats, known: Bools, starts: Bools) -> Floats:
        """Fuse sequences side by side: every array is `[second, sequence, ...]`."""
        w, classes = self.weights, evidence[..., :-1]
        # Exactly 0 below a point, or a night of dark frames would add up to a trusted average.
        usable = np.tanh(w.usable_slope * evidence[..., -1] + w.usable_offset)
        reliability = known * usable.clip(min=0)
        if self.smooth:
            repeated, still = _repeats(classes[:, :, 1], starts)
            kept = _sigmoid(w.repeated_frame + w.still_scene * still)
            reliability[..., 1] *= np.where(repeated, kept, 1)
        sums = (
            np.concatenate([classes, np.ones_like(classes[..., :1])], -1) * reliability[..., None]
        )
        if self.smooth:
            emission = np.einsum(
                "tbmc,m->tbc", sums[..., :-1], np.exp([w.hmm_sound, w.hmm_picture])
            )
            stays = _stays(emission, np.where(starts, 1, _sigmoid(w.change)))
            sums = _linked_sums(sums, stays * _sigmoid(w.reach))
        total = sums[..., -1] + np.exp(w.half_trust_seconds)
        trust = sums[..., -1] / total
        other_missing = 1 - trust[..., ::-1]
        weight = np.exp(other_missing * [w.sound_alone, w.picture_alone] + [w.sound, w.picture])
        prior = self.log_prior * (1 - w.prior_in_evidence * trust.max(axis=-1, keepdims=True))
        logits: Floats = np.einsum("tbmc,tbm->tbc", sums[..., :-1], weight / total) + prior
        return logits


def _repeats(logits: Floats, starts: Bools) -> tuple[Bools, Bools]:
    """Find the seconds that repeat the frame before them, and those where that is a still scene.

    A run of repeats is a still scene if the next new frame shows the same class, or if it fills
    its recording. Otherwise the camera may have frozen while the scene went on.
    """
    starts = np.concatenate([np.ones_like(starts[:1]), starts[1:], np.ones_like(starts[:1])])
    moved = np.abs(np.diff(logits, axis=0, prepend=logits[:1])).mean(axis=-1)
    repeated = (moved < _SAME_FRAME) & ~starts[:-1]
    count, (second, sequence) = len(moved), np.indices(moved.shape)
    first = np.maximum.accumulate(np.where(repeated, 0, second))
    after = np.minimum.accumulate(np.where(repeated, count, second)[::-1])[::-1]
    shown = logits.argmax(axis=-1)
    resumes = shown[after % count, sequence] == shown
    return repeated, np.where(starts[after, sequence], starts[first, sequence], resumes)


def _stays(log_likelihood: Floats, change: Floats) -> Floats:
    """Give the probability that second t has the scene of t - 1, by forward-backward.

    The HMM keeps its scene or, with probability `change[t]`, draws any scene anew.
    """
    likelihood, keep = softmax(log_likelihood), 1 - change[..., None]
    drawn = change[..., None] / likelihood.shape[-1]
    before, after = likelihood.copy(), likelihood.copy()
    for t in range(1, len(likelihood)):
        before[t] *= keep[t] * before[t - 1] + drawn[t]
        before[t] /= before[t].sum(axis=-1, keepdims=True)
        after[-t - 1] *= keep[-t] * after[-t] + drawn[-t]
        after[-t - 1] /= after[-t - 1].sum(axis=-1, keepdims=True)
    same = keep[..., 0] * (np.roll(before, 1, axis=0) * after).sum(axis=-1)
    return np.asarray(same / (same + drawn[..., 0]))


def _linked_sums(values: Floats, link: Floats) -> Floats:
    """Sum all seconds into each, weighted by the product of the links between the two."""
    link, before, after = link[..., None, None], values.copy(), values.copy()
    for t in range(1, len(values)):
        before[t] += link[t] * before[t - 1]
        after[-t - 1] += link[-t] * after[-t]
    return before + after - values


def _sigmoid(logits: Floats | float) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))
