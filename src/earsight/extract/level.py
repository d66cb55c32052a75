"""The extractor of the sound's level over time."""

from dataclasses import dataclass

import numpy as np

from earsight.base.arrays import Floats
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.digests import digest_of
from earsight.extract.extraction import Extraction
from earsight.extract.sources import SourceFile
from earsight.extract.store import Arrays
from earsight.media.blocks import Block, SoundRequest
from earsight.media.recording import Recording

LEVELS_PER_SECOND = 4
_REQUEST = SoundRequest(16_000)
_BAND_HERTZ = 200, 4000
"""Tyres and engines, without most of the wind."""


@dataclass(frozen=True)
class LevelMeter:
    """Gives `level` in dB, four a second and 40 for every block. Holes and silence are NaN."""

    @property
    def key(self) -> str:
        return digest_of("level", LEVELS_PER_SECOND, _BAND_HERTZ)

    def requests(self, recording: Recording) -> list[SoundRequest]:
        return [_REQUEST] if recording.sound_path and recording.picture_size else []

    def __call__(self, block: Block, recording: Recording) -> Arrays:
        sound, step = block.sound[_REQUEST], _REQUEST.sample_rate // LEVELS_PER_SECOND
        count = min(sound.samples.shape[1] // step, BLOCK_SECONDS * LEVELS_PER_SECOND)
        frames = sound.samples[0, : count * step].reshape(count, step) * np.hanning(step)
        band = slice(*(hertz // LEVELS_PER_SECOND for hertz in _BAND_HERTZ))
        power = np.zeros(BLOCK_SECONDS * LEVELS_PER_SECOND)
        power[:count] = (np.abs(np.fft.rfft(frames)[:, band]) ** 2).mean(axis=1)
        heard = sound.known_in_block.repeat(LEVELS_PER_SECOND) & (power > 0)
        return {"level": 10 * np.log10(np.where(heard, power, np.nan)).astype(np.float32)}

    def load(self, extraction: Extraction, source: SourceFile) -> Floats:
        """Read a recording's levels from the cache. One without sound has none.

        They are NaN in the stretches that were not extracted.
        """
        if not self.requests(source.recording):
            return np.empty(0)
        parts = [
            extraction.read(self, chunk)["level"]
            if extraction.has(chunk)
            else np.full(chunk.seconds * LEVELS_PER_SECOND, np.nan, np.float32)
            for chunk in extraction.parts(source)
        ]
        return np.concatenate(parts)
