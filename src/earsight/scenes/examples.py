"""Labelled seconds on disk, and running a network over some of them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from earsight.base.arrays import Floats, Ints
from earsight.base.progress import track
from earsight.runtime.workspace import Workspace
from earsight.training.loop import read_ahead
from earsight.training.precision import precision_key
from earsight.training.resume import checkpoint_path
from earsight.training.seconds import SecondStore

_BATCH_SECONDS = 16


@dataclass(frozen=True, eq=False)
class Examples:
    """Every second of a corpus, by row, and where and with what seed it is trained on."""

    sound: SecondStore
    """As the sound encoder takes it."""
    frames: SecondStore
    stereo: SecondStore
    """As the segment model takes it."""
    label: Ints
    group: Ints
    """Each row's site, which no split may cut."""
    workspace: Workspace
    seed: int

    def checkpoint(self, *causes: object) -> Path:
        """Name the checkpoint of a fit, given all else that decides its result."""
        precision = precision_key(self.workspace.device)
        return checkpoint_path(self.workspace.cache, precision, self.seed, *causes)

    @torch.no_grad()
    def through(
        self, network: Callable[[Tensor], Tensor], source: SecondStore, rows: Ints, title: str
    ) -> Floats:
        """Run a network that is on the workspace's device over some seconds, in fp32."""
        batches = np.array_split(rows, -(-len(rows) // _BATCH_SECONDS))
        return np.concatenate(
            [
                network(torch.from_numpy(seconds).to(self.workspace.device)).numpy(force=True)
                for seconds in track(read_ahead(source.read, batches), title, len(batches))
            ]
        )
