"""The fitting loop."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from earsight.base.arrays import Ints
from earsight.base.errors import EarsightError
from earsight.base.progress import note, progress
from earsight.recipes.training import FitSettings
from earsight.runtime.workspace import Device, core_count
from earsight.training.precision import autocast, training_dtype
from earsight.training.resume import restore, save

A = TypeVar("A")
B = TypeVar("B")

_MOST_LOADERS = 12


@contextmanager
def seeded(seed: int, *, threads: int | None = None) -> Iterator[None]:
    """Seed PyTorch, and perhaps limit its threads, for a block. All is put back after."""
    before = torch.get_num_threads()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        torch.set_num_threads(threads or before)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@dataclass(frozen=True)
class LongFit:
    """What a fit of minutes or days needs beyond a head's."""

    title: str
    load: Callable[[Ints, np.random.Generator], Any]
    """Reads and augments a batch for `loss_of`, in a thread, with its own source of chance."""
    checkpoint: Path
    """Written after each epoch. Its name must be a digest of all that decides the result."""
    device: Device = "cpu"
    """The loss is computed in mixed precision, where this device gains by it."""
    rates: Mapping[nn.Module, float] = field(default_factory=dict)
    """Parts of the network with their own learning rate."""


def fit(
    network: nn.Module,
    loss_of: Callable[[Any], Tensor],
    examples: int,
    settings: FitSettings,
    seed: int,
    long: LongFit | None = None,
) -> None:
    """Minimise `loss_of(batch)` over shuffled batches of the numbers below `examples`.

    A `long` fit that was stopped continues after its last whole epoch, as if it had not been.
    """
    batches = math.ceil(examples / settings.batch_size)
    epochs = max(settings.epochs, math.ceil(settings.min_steps / batches))
    device = long.device if long else "cpu"
    optimiser = _optimiser(network.to(device), settings, long.rates if long else {})
    dtype = training_dtype(device) if long else torch.float32
    scaler = torch.amp.GradScaler("cuda", enabled=dtype == torch.float16)
    done = restore(long.checkpoint, network, optimiser) if long else 0
    if long and done:
        note(f"{long.title}: {done} of {epochs} epochs are in the cache")
    network.train()
    bar = progress(long.title, (epochs - done) * batches) if long else nullcontext(lambda _: None)
    with bar as advance:
        for epoch in range(done, epochs):
            order = np.random.default_rng([seed, epoch]).permutation(examples)
            parts: Iterable[Any] = np.array_split(order, batches)
            if long:
                parts = _loaded(long, parts, seed, epoch)
            total = torch.zeros((), device=device)
            for index, batch in enumerate(parts):
                rate = learning_rate(settings, epoch + index / batches, epochs)
                for group in optimiser.param_groups:
                    group["lr"] = rate * group["factor"]
                optimiser.zero_grad()
                with autocast(device, dtype):
                    loss = loss_of(batch)
                scaler.scale(loss).backward()
                scaler.step(optimiser)
                scaler.update()
                total += loss.detach()
                advance(1)
            if long:
                _check_finite(network, long.title)
                save(long.checkpoint, epoch + 1, network, optimiser if epoch + 1 < epochs else None)
                note(f"{long.title}: epoch {epoch + 1} of {epochs}, loss {total / batches:.3f}")
    network.zero_grad()
    network.eval()


def fit_steps(
    network: nn.Module, next_loss: Callable[[], Tensor], steps: int, rate: float, title: str
) -> None:
    """Minimise a loss that draws its own batches, with a learning rate that falls as a cosine."""

    def loss_of(_: Ints) -> Tensor:
        advance(1)
        return next_loss()

    settings = FitSettings(learning_rate=rate, schedule="cosine", batch_size=1, epochs=1)
    with progress(title, steps) as advance:
        fit(network, loss_of, steps, settings, seed=0)


def learning_rate(settings: FitSettings, epoch: float, epochs: int) -> float:
    """Give the rate part of the way through training."""
    if settings.schedule == "constant":
        return settings.learning_rate
    start, end = 0, epochs
    if settings.schedule == "restarts":
        start = 2 ** int(math.log2(epoch + 2)) - 2
        end = min(2 * start + 2, epochs)
    left = (1 + math.cos(math.pi * (epoch - start) / (end - start))) / 2
    final = settings.final_learning_rate
    return final + (settings.learning_rate - final) * left


def read_ahead(load: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Give `load(item)` in order, while threads work on the next few."""
    loaders = min(core_count(), _MOST_LOADERS)
    waiting: deque[Future[B]] = deque()
    with ThreadPoolExecutor(loaders) as pool:
        for item in items:
            waiting.append(pool.submit(load, item))
            if len(waiting) > loaders:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _loaded(long: LongFit, batches: Iterable[Ints], seed: int, epoch: int) -> Iterator[Any]:
    # Dropout, too, must not depend on where the fit was resumed.
    torch.manual_seed(int(np.random.default_rng([seed, epoch]).integers(2**32)))
    return read_ahead(
        lambda item: long.load(item[1], np.random.default_rng([seed, epoch, item[0]])),
        enumerate(batches, 1),
    )


def _optimiser(
    network: nn.Module, settings: FitSettings, rates: Mapping[nn.Module, float]
) -> torch.optim.Optimizer:
    own = {parameter: rate for part, rate in rates.items() for parameter in part.parameters()}
    by_rate: dict[float, list[Tensor]] = {}
    for parameter in network.parameters():
        by_rate.setdefault(own.get(parameter, settings.learning_rate), []).append(parameter)
    groups = [{"params": v, "factor": rate / settings.learning_rate} for rate, v in by_rate.items()]
    if settings.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, weight_decay=settings.weight_decay)
    return torch.optim.Adam(groups, weight_decay=settings.weight_decay, fused=True)


def _check_finite(network: nn.Module, title: str) -> None:
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise EarsightError(f"{title} diverged; lower its learning_rate with --set")
