"""Extractors that give an embedding for each second of sound, or of picture."""

from dataclasses import astuple, dataclass

import numpy as np

from earsight.base.arrays import Floats
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.digests import digest_of
from earsight.extract.store import Arrays
from earsight.media.blocks import Block, FrameRequest, Sound, SoundRequest
from earsight.media.recording import Recording
from earsight.networks.prepared import Network
from earsight.recipes.networks import ImageEncoderSettings

SILENCE = 1e-6
"""A second whose peak is below this (-120 dB) is digital silence: no microphone is so quiet."""


def fill_block(sound: Sound, sample_rate: int) -> Floats:
    """Make a short last block whole by mirroring it, to and fro.

    Zeros would change the block's level and background, which every window's answer depends on.
    """
    samples = sound.samples[:, : BLOCK_SECONDS * sample_rate]
    missing = BLOCK_SECONDS * sample_rate - samples.shape[1]
    return np.pad(samples, ((0, 0), (0, missing)), "symmetric" if samples.size else "constant")


def frame_request(settings: ImageEncoderSettings) -> FrameRequest:
    """Ask for square frames, each from within its own second."""
    rate, side, cheapest = settings.frames_per_second, settings.size, settings.frame == "cheapest"
    near = (0.5 if cheapest else 0.4) / rate
    return FrameRequest(rate, side, side, "stretch", "rgb", near, earliest=cheapest)


@dataclass(frozen=True)
class SoundEmbedder:
    """Gives `embedding`, `known` (no hole) and `silent`, with ten rows for every block."""

    network: Network

    @property
    def key(self) -> str:
        return digest_of("sound", self.network.key)

    def requests(self, recording: Recording) -> list[SoundRequest]:
        return [SoundRequest(self.network.card.sample_rate)] if recording.sound_path else []

    def __call__(self, block: Block, recording: Recording) -> Arrays:
        [request] = self.requests(recording)
        sound = block.sound[request]
        waveform = fill_block(sound, request.sample_rate)
        return {
            "embedding": self.network.graph()(waveform)[0][0].astype(np.float16),
            "known": sound.known_in_block,
            "silent": np.abs(waveform).reshape(BLOCK_SECONDS, -1).max(axis=1) < SILENCE,
        }


@dataclass(frozen=True)
class ImageEmbedder:
    """Gives `embedding` (the mean over a second's frames) and `known`, ten rows for every block."""

    network: Network
    request: FrameRequest

    @property
    def key(self) -> str:
        return digest_of("image", self.network.key, astuple(self.request))

    def requests(self, recording: Recording) -> list[FrameRequest]:
        return [self.request] if recording.picture_size else []

    def __call__(self, block: Block, recording: Recording) -> Arrays:
        frames = block.frames[self.request]
        second = (frames.wanted_seconds - block.start_seconds).astype(int)
        total = np.zeros((BLOCK_SECONDS, self.network.card.output_shape[-1]), np.float32)
        if len(second):
            np.add.at(total, second, self.network.graph()(frames.images)[0])
        count = np.bincount(second, minlength=BLOCK_SECONDS)
        mean = total / np.maximum(count, 1)[:, None]
        return {"embedding": mean.astype(np.float16), "known": count > 0}
