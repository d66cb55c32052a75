"""The sound classifier: the compact network and the head, averaged and calibrated by class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from earsight.base.arrays import Array, Floats, Ints
from earsight.base.clock import BLOCK_SECONDS
from earsight.networks.band_statistics import FRAMES_PER_SECOND, unpack
from earsight.networks.compact import FUTURE_SECONDS, PAST_SECONDS, CompactNetwork
from earsight.networks.counter import peaks
from earsight.sounds.features import BlockFeatures
from earsight.sounds.head import SlidingHead
from earsight.sounds.near_road import DOUBTFUL
from earsight.training.calibration import Calibration
from earsight.training.embeddings import Blocks

_BATCH_BLOCKS = 64
_SURE = 0.3
"""A pass-by with less evidence is doubtful."""


class Experts(nn.Module):
    """The network's members, the head and the counter, before calibration. Some may be missing.

    From `[clip, second, value]` band statistics and embeddings, it gives the network's logits and
    the head's, each `[clip, window, class]`; the counter's `peaks`, as `[clip, window, second,
    class]`; and the unfamiliar logit `[clip, window]`.
    """

    def __init__(
        self,
        network: CompactNetwork | None,
        head: SlidingHead | None,
        counter: CompactNetwork | None,
    ) -> None:
        super().__init__()
        self.network, self.head, self.counter = network, head, counter

    def forward(self, bands: Tensor, embeddings: Tensor | None) -> tuple[Tensor, ...]:
        if embeddings is not None:
            embeddings = embeddings * (bands.amax(dim=2, keepdim=True) > 0)
        if self.network is None:
            assert self.head is not None
            logits = self.head(embeddings)
            return logits, logits, logits[:, :, None] * 0, logits[..., 0] * 0 - 30
        statistics = unpack(bands)
        outputs = self.network(statistics).mean(dim=0)
        logits, unfamiliar = outputs[..., :-1], outputs[..., -1]
        heights = logits[:, :, None] * 0
        if self.counter is not None:
            seconds = self.network.window_frames // FRAMES_PER_SECOND
            heights = peaks(self.counter, statistics).unflatten(1, (-1, seconds))
        return logits, logits if self.head is None else self.head(embeddings), heights, unfamiliar


@dataclass(frozen=True)
class ClassFit:
    """What was settled for one class on held-out blocks."""

    head_share: float
    calibration: Calibration
    calibrated_against: str
    passes_from: float
    """The counter's peak, times the score, that is a pass-by. 0 if the class is not counted."""


class Classifier(nn.Module):
    """Features, as for `Experts`, to `scores`, `unfamiliar` and `passes`. All are 0 in silence."""

    def __init__(
        self,
        experts: Experts,
        fits: Sequence[ClassFit],
        unfamiliar_from: float,
        window_seconds: int,
    ) -> None:
        super().__init__()
        self.fits, self.window_seconds = tuple(fits), window_seconds
        self.needs_encoder = any(one.head_share for one in fits)
        self.experts = Experts(
            experts.network, experts.head if self.needs_encoder else None, experts.counter
        )
        rows = [
            (f.head_share, f.calibration.slope, f.calibration.offset, f.passes_from) for f in fits
        ]
        self.lines = nn.Buffer(torch.tensor(rows).float().T.contiguous())
        self.unfamiliar_from = nn.Buffer(torch.tensor([unfamiliar_from]).float())

    def forward(self, bands: Tensor, embeddings: Tensor | None) -> tuple[Tensor, ...]:
        of_network, of_head, heights, unfamiliar = self.experts(bands, embeddings)
        share, slope, offset, least = self.lines
        scores = ((of_network + share * (of_head - of_network)) * slope + offset).sigmoid()
        evidence = heights * scores[:, :, None]
        passes = torch.where(evidence >= _SURE, 1, DOUBTFUL) * ((evidence >= least) & (least > 0))
        heard = bands.amax(dim=2).unflatten(1, (-1, self.window_seconds)).amax(dim=2) > 0
        # One vehicle far above a quiet road is unlike a busy street, and must still be counted.
        doubted = heard & (passes.flatten(2).amax(dim=2) < 1)
        return (
            scores * heard[..., None],
            (unfamiliar - self.unfamiliar_from).sigmoid() * doubted,
            passes.sum(dim=2),
        )


@torch.no_grad()
def apply_to_blocks(
    model: Callable[[Tensor, Tensor | None], tuple[Tensor, ...]],
    features: BlockFeatures,
    blocks: Ints,
    window_seconds: int,
) -> list[Floats]:
    """Give each output of `Experts` or a `Classifier` as `[block, window, ...]`.

    Each block is given the sound around it, so the results are those of its whole recording.
    """
    file = np.concatenate([[-1], features.file_index, [-1]])
    results: list[Floats] = []
    for rows in np.array_split(np.arange(len(blocks)), -(-len(blocks) // _BATCH_BLOCKS) or 1):
        own = blocks[rows]
        follows, continues = (file[own + 1] == file[own + 1 + step] for step in (-1, 1))
        before, after = (
            -(-seconds // window_seconds) * window_seconds * bool(present.any())
            for seconds, present in ((PAST_SECONDS, follows), (FUTURE_SECONDS, continues))
        )
        inputs = [
            None if values is None else _with_margins(values, own, follows, continues)
            for values in (features.bands.values, features.embeddings)
        ]
        span = slice(BLOCK_SECONDS - before, 2 * BLOCK_SECONDS + after)
        bands, embeddings = (None if one is None else one[:, span].float() for one in inputs)
        assert bands is not None
        first = before // window_seconds
        outputs = [
            output[:, first : first + BLOCK_SECONDS // window_seconds].numpy()
            for output in model(bands, embeddings)
        ]
        # Small results kept between large temporaries would fragment the heap by gigabytes.
        results = results or [np.empty((len(blocks), *o.shape[1:]), np.float32) for o in outputs]
        for result, output in zip(results, outputs, strict=True):
            result[rows] = output
    return results


def _with_margins(values: Blocks, blocks: Ints, follows: Array, continues: Array) -> Tensor:
    """Join each block to the one before and the one after, or to zeros at a recording's ends."""
    own = values[blocks]
    joined = np.zeros((len(blocks), 3, *own.shape[1:]), own.dtype)
    joined[:, 1] = own
    joined[follows, 0] = values[blocks[follows] - 1]
    joined[continues, 2] = values[blocks[continues] + 1]
    return torch.from_numpy(joined).flatten(1, 2)
