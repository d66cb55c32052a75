"""Draw batches of mixtures for the compact network, from PyTorch's generator."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from earsight.base.arrays import Bools, Ints
from earsight.networks.band_statistics import FRAMES_PER_SECOND, heard_frames, unpack
from earsight.recipes.sounds_recipe import SoundsRecipe
from earsight.sounds.distractors import Distractors
from earsight.sounds.training_set import TrainingSet
from earsight.training.mixtures import gains, levelled, looped, through_microphones

_MOST_BLOCKS = 6
"""Of a recording whose label is somewhere in it, this many are drawn at a time."""
_FOR_RARE_CLASSES = 0.25
"""This share of the draws goes to each class's positives evenly. They weigh less in return."""
_QUIET = 0.3
_LONGEST_CUT_SECONDS = 4
_ALONE_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class Batch:
    """Clips of band statistics and their labels. An example is one clip, or a bag of several."""

    clips: Tensor
    labels: Tensor
    """`[clip, window, 3, class]`, as from `TrainingSet.labels`."""
    heard: Tensor
    """`[clip, window]`."""
    owner: Tensor
    """Each clip's example."""
    part: Tensor
    """`[example]`: the part of the training set that its real sound came from."""
    weight: Tensor
    """`[example]`."""
    distractors: Tensor
    """`[example, 2]`: the ones mixed in, or -1."""
    synthetic: Tensor
    """`[example]`: it is mostly synthetic."""


def draw_distractors(
    distractors: Distractors, gain: Tensor, frames: int, among: Bools | None = None
) -> tuple[Tensor, Tensor]:
    """Draw a distractor for each gain. Also give their numbers, or -1 where it is zero."""
    chances = distractors.chances if among is None else among.astype(np.float32)
    drawn = torch.multinomial(torch.from_numpy(chances), len(gain), replacement=True)
    clips = unpack(torch.from_numpy(distractors.bands[drawn.numpy()]))
    return gain * levelled(looped(clips, frames)), drawn.where(gain.flatten() > 0, -1)


class Batches:
    """A source of batches in which no example holds sound or labels of two parts.

    A part is a set of blocks that the same members train on. What is drawn from one does not
    depend on another's labels, so members can share batches and still be held out.
    """

    def __init__(
        self, data: TrainingSet, part: Ints, distractors: Distractors | None, recipe: SoundsRecipe
    ) -> None:
        self.data, self.part, self.distractors, self.recipe = data, part, distractors, recipe
        every = np.arange(len(part))
        starts, lengths = data.examples(every, part)
        positive, negative = (np.add.reduceat(mass, starts) for mass in data.masses(every))
        kept = np.flatnonzero((positive + negative).any(axis=1))
        kept = kept[np.argsort(part[starts[kept]], kind="stable")]
        self.starts, self.lengths, positive = starts[kept], lengths[kept], positive[kept]
        self.chances = np.ones(len(kept))
        for own in np.unique(part[self.starts])[:, None] == part[self.starts]:
            wanted = (positive[own] / (positive[own].sum(axis=0) + 1e-6)).sum(axis=1) + 1e-6
            self.chances[own] += _FOR_RARE_CLASSES * (wanted / wanted.mean() - 1)
        self.cumulative = self.chances.cumsum()

        plain = np.asarray(~data.bag.any(axis=(1, 2)))
        joined = (np.diff(data.file_index) == 0) & (np.diff(part) == 0) & plain[1:] & plain[:-1]
        self.continues = np.append(joined & data.audible[1:].all(axis=1), False)
        loudest = np.where(data.bag, 1, np.nan_to_num(data.target, nan=1)).max(axis=2)
        self.quiet = [
            np.argwhere((loudest < _QUIET) & (part == one)[:, None])
            for one in range(part.max() + 1)
        ]

    def draw(self) -> Batch:
        """Give real examples under other sounds, then distractors alone, all cut and varied."""
        settings, count = self.recipe.mixtures, self.recipe.network.batch_size
        at = torch.rand(count, dtype=torch.float64).numpy() * self.cumulative[-1]
        examples = np.searchsorted(self.cumulative, at)
        chosen = [self._blocks_of(example) for example in examples]
        owner = torch.arange(count).repeat_interleave(torch.tensor([len(one) for one in chosen]))
        blocks = np.concatenate(chosen)
        clips, labels = self._read(blocks)
        part = torch.from_numpy(self.part[self.starts[examples]])
        weight = torch.from_numpy(1 / self.chances[examples]).float()
        heard, frames = heard_frames(clips)[..., None], clips.shape[1]

        streets = self._backgrounds(part.numpy(), frames)
        added = gains(count, settings.backgrounds, -20, -3) * streets
        mixed_in, synthetic = torch.full((count, 2), -1), torch.zeros(count, dtype=torch.bool)
        if self.distractors is not None:
            under, mixed_in[:, 0] = draw_distractors(
                self.distractors, gains(count, settings.mixed, -20, 3), frames
            )
            added = added + under
        clips = levelled(clips) + heard * added[owner]

        if self.distractors is not None and (alone := round(count * settings.alone)):
            first, one = draw_distractors(self.distractors, torch.ones(alone, 1, 1, 1), frames)
            second, other = draw_distractors(self.distractors, gains(alone, 0.4, -20, 0), frames)
            noise, _ = draw_distractors(
                self.distractors, gains(alone, 1, -60, -25), frames, self.distractors.noise
            )
            sound = first + second + noise + gains(alone, 0.4, -30, -5) * streets[:alone]
            # They take the lengths of real clips, so that length does not give them away.
            clips = torch.cat([clips, sound * heard[:alone]])
            negative = torch.zeros(alone, *labels.shape[1:])
            negative[:, :, 1] = 1
            labels = torch.cat([labels, negative])
            owner = torch.cat([owner, count + torch.arange(alone)])
            part = torch.cat([part, part[:alone]])
            weight = torch.cat([weight, torch.full((alone,), _ALONE_WEIGHT)])
            mixed_in = torch.cat([mixed_in, torch.stack([one, other], dim=1)])
            synthetic = torch.cat([synthetic, ~torch.tensor(self.distractors.is_background)[one]])

        kept = self._cuts(labels).repeat_interleave(frames // labels.shape[1], dim=1)
        clips = clips * kept[..., None, None]
        heard = heard_frames(clips).view(*labels.shape[:2], -1).amax(dim=2)
        return Batch(
            through_microphones(clips) if settings.microphones else clips,
            labels * heard[..., None, None],
            heard,
            owner,
            part,
            weight,
            mixed_in,
            synthetic,
        )

    def _blocks_of(self, example: int) -> Ints:
        length = int(self.lengths[example])
        some = torch.randperm(length)[:_MOST_BLOCKS].numpy() if length > 1 else np.zeros(1, int)
        return np.asarray(self.starts[example] + some)

    def _read(self, blocks: Ints) -> tuple[Tensor, Tensor]:
        """Give clips and labels, from a random offset, and without unheard ends."""
        data, count, windows = self.data, len(blocks), self.data.audible.shape[1]
        pairs = np.stack([blocks, blocks + self.continues[blocks]], axis=1).ravel()
        offset = torch.randint(windows, (count, 1)) * torch.tensor(self.continues[blocks, None])
        length = 1 + int(np.flatnonzero(data.audible[pairs].any(axis=0)).max(initial=0))
        at = offset + torch.arange(length)
        # A vehicle that passes sounds much the same backwards. A bark does not.
        reversible = ~(data.bag[blocks] | data.human[blocks]).any(axis=(1, 2))
        reverse = (torch.rand(count, 1) < 0.5) & torch.from_numpy(reversible)[:, None]

        def taken(values: Tensor) -> Tensor:
            steps = values.shape[1] // windows
            index = (at[..., None] * steps + torch.arange(steps)).flatten(1)
            index = index.flip(1).where(reverse, index)
            return values.reshape(count, -1, *values.shape[2:])[torch.arange(count)[:, None], index]

        clips = unpack(torch.from_numpy(data.features.bands.values[pairs]))
        return taken(clips), taken(data.labels(pairs))

    def _backgrounds(self, parts: Ints, frames: int) -> Tensor:
        """Draw each example a steady sound from a window of its part in which no class is heard."""
        picks = zip(
            (self.quiet[one] for one in parts), torch.rand(len(parts)).tolist(), strict=True
        )
        found = np.array([own[int(at * len(own))] if len(own) else (-1, 0) for own, at in picks])
        blocks = unpack(torch.from_numpy(self.data.features.bands.values[found[:, 0].clip(min=0)]))
        steps = self.recipe.window_seconds * FRAMES_PER_SECOND
        at = torch.from_numpy(found[:, 1:]) * steps + torch.randint(steps, (len(parts), frames))
        exists = torch.from_numpy(found[:, 0] >= 0).view(-1, 1, 1, 1)
        return levelled(blocks[torch.arange(len(parts))[:, None], at]) * exists

    def _cuts(self, labels: Tensor) -> Tensor:
        """Give `[clip, window]`: what is kept. A bag stays whole, as its sound may be anywhere."""
        count, windows = labels.shape[:2]
        longest = -(-_LONGEST_CUT_SECONDS // self.recipe.window_seconds)
        length = torch.randint(1, longest + 1, (count, 1))
        start = (torch.rand(count, 1) * (windows - length + 1).clamp(min=0)).long()
        within = (torch.arange(windows) >= start) & (torch.arange(windows) < start + length)
        bags = labels[:, :, 2].flatten(1).any(dim=1, keepdim=True)
        # If only examples without bags were cut, a short clip would mean no.
        chance = self.recipe.mixtures.cut * (1 - bags.float().mean())
        return within | bags | (torch.rand(count, 1) >= chance)
