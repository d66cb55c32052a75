"""One sounds run's graph, applied to a span of sound. Files, arrays and streams all come here."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earsight.base.clock import BLOCK_SECONDS
from earsight.base.digests import digest_of
from earsight.base.errors import EarsightError
from earsight.extract.chunks import ChunkExtractor
from earsight.extract.embeddings import fill_block
from earsight.extract.store import Arrays
from earsight.inference.level import a_weighted_levels
from earsight.media.blocks import Sound, SoundRequest
from earsight.media.recording import Recording
from earsight.runs.folder import MODEL, Run
from earsight.runs.manifest import MANIFEST
from earsight.runs.stored import read_network
from earsight.runtime.network import Network, NetworkInfo
from earsight.sounds.near_road import NearRoad


@dataclass(frozen=True)
class SoundGraph(ChunkExtractor):
    """Gives `values`, `unfamiliar`, `passes` and `level`, a row per window, as in `Prediction`."""

    network: Network
    window_seconds: int
    margin_seconds: tuple[int, int]
    counted: tuple[bool, ...]
    """For each class, whether the graph counts its pass-bys."""
    decides_passes: bool = False

    @classmethod
    def of(cls, run: Run, cache: Path | None) -> "SoundGraph":
        """Read a sounds run's model."""
        manifest, about, window = run.manifest, run.manifest.sounds, run.manifest.window_seconds
        if manifest.sample_rate < 1000:
            raise EarsightError(f"{run.folder / MANIFEST} is damaged: it has no usable sample_rate")
        # Without margins, the graph is a Scan over blocks, whose body alone runs faster.
        margins = (-(-about.past_seconds // window) * window, about.future_seconds)
        info = NetworkInfo(
            output_shape=(
                1,
                -1 if any(margins) else BLOCK_SECONDS // window,
                len(manifest.classes),
            ),
            sample_rate=manifest.sample_rate,
            classes=manifest.classes,
        )
        return cls(
            read_network(run, MODEL, info, cache=cache, scan_body=not any(margins)),
            window,
            margins,
            tuple(about.of(name).passes_by for name in manifest.classes),
            about.decides_passes,
        )

    @property
    def sample_rate(self) -> int:
        return self.network.info.sample_rate

    @property
    def block_seconds(self) -> int:
        """Sound is cut only at multiples of this."""
        return BLOCK_SECONDS if self.network.scan_body else self.window_seconds

    @property
    def key(self) -> str:
        facts = self.window_seconds, self.margin_seconds, self.counted
        return digest_of("prediction", self.network.key, facts)

    def requests(self, recording: Recording) -> list[SoundRequest]:
        return [SoundRequest(self.sample_rate)] if recording.sound_path else []

    def __call__(self, sound: Sound, seconds: slice) -> Arrays:
        window, rate = self.window_seconds, self.sample_rate
        first, count = seconds.start // window, -(-(seconds.stop - seconds.start) // window)
        rows = slice(first, first + count)
        values, passes = np.full((2, count, len(self.counted)), np.nan, np.float32)
        unfamiliar = np.zeros(count, np.float32)
        for array, output in zip((values, unfamiliar, passes), self._run(sound), strict=False):
            # The graph drops a last window of under half the length.
            own = output[np.minimum(np.arange(rows.start, rows.stop), len(output) - 1)]
            array[:] = own.reshape(array.shape)
        known = np.pad(sound.known, (0, rows.stop * window))[first * window : rows.stop * window]
        holes = ~known.reshape(count, window).any(axis=1)
        level = a_weighted_levels(sound.samples[0, seconds.start * rate :], rate, window, count)
        values[holes], level[holes] = np.nan, -np.inf
        return {
            "values": values,
            "unfamiliar": (unfamiliar >= 0.5) & np.isfinite(level),
            "passes": np.where(self.counted, passes, np.nan),
            "level": level,
        }

    def settled(self, results: Arrays, road: NearRoad) -> Arrays:
        """Settle the doubtful pass-bys of a recording's next windows."""
        if not self.decides_passes:
            return results
        return results | {"passes": road.settle(results["passes"], results["level"])}

    def _run(self, sound: Sound) -> list[np.ndarray]:
        """Give the graph's outputs for all the windows of `sound`."""
        if not self.network.scan_body:
            samples = sound.samples if sound.samples.size else np.zeros((1, 1), np.float32)
            return [output[0] for output in self.network(samples)]
        size = BLOCK_SECONDS * self.sample_rate
        blocks = [
            fill_block(Sound(sound.samples[:, at : at + size], sound.known), self.sample_rate)
            for at in range(0, max(sound.samples.shape[1], 1), size)
        ]
        return [np.concatenate(self.network(np.concatenate(blocks))[0])]
