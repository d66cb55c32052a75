"""What follows the encoders in an end-to-end system: text, early fusion and two stages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earsight.base.arrays import Floats, Ints
from earsight.base.clock import BLOCK_SECONDS
from earsight.metrics.scenes import row_losses
from earsight.scenes.classes import SceneClasses, softmax, two_stage_scores
from earsight.scenes.segments.model import SegmentModel

STAGES = ("classes", "parents")
UNITS = "units"
SCALES = "scales"


@dataclass(frozen=True, eq=False)
class Decision:
    """A head for each stage, over that stage's own embeddings and the shared text embedding."""

    heads: Mapping[str, Callable[[Floats], Floats]]
    segments: SegmentModel | None

    def logits(self, outputs: Mapping[str, Floats]) -> list[Floats]:
        """Give each stage's logits, from the outputs `STAGE-sound`, `STAGE-picture` and `units`."""
        text = [self.segments.embed(outputs[UNITS])] if self.segments else []
        return [
            head(np.hstack([outputs[f"{stage}-sound"], outputs[f"{stage}-picture"], *text]))
            for stage, head in self.heads.items()
        ]


def stage_probabilities(
    logits: Sequence[Floats], classes: SceneClasses, scales: Floats | None = None
) -> Floats:
    """Give `[second, class]` from one stage or two. `scales` are their inverse temperatures."""
    if scales is not None:
        logits = [scale * own for scale, own in zip(scales, logits, strict=True)]
    return (
        two_stage_scores(logits[0], logits[1], classes) if len(logits) > 1 else softmax(logits[0])
    )


def fit_scales(logits: Sequence[Floats], label: Ints, classes: SceneClasses) -> Floats:
    """Fit the stages' inverse temperatures together, under a Gaussian prior.

    The parents' stage mostly repeats what the classes' stage knows, so its prior is around 0: it
    counts only as far as the validation seconds show that it helps.
    """
    from scipy.optimize import minimize

    mean, deviation = np.array([[1, 0], [1, 0.25]])[:, : len(logits)]

    def loss(scales: Floats) -> float:
        scores = stage_probabilities([one.astype(float) for one in logits], classes, scales)
        # A block's seconds are so alike that they count as one observation.
        total = row_losses(label, scores, 1e-300).sum() / BLOCK_SECONDS
        return float(total + np.square((scales - mean) / deviation).sum() / 2)

    # The classes' stage always counts a little, or classes of one parent would tie.
    bounds = [(0.05, None), (0, None)][: len(logits)]
    return np.asarray(minimize(loss, mean, bounds=bounds).x)
