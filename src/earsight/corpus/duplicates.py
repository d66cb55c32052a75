"""Find recordings that hold the same sound: copies, re-encodes and overlapping cuts.

This is landmark fingerprinting (Wang, 2003). Triples of spectral peaks are hashed, and two
recordings match if their peaks coincide at the offset in time that the hashes vote for.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from earsight.base.arrays import Floats, Ints
from earsight.base.progress import note
from earsight.corpus.inputs import Corpus
from earsight.extract.chunks import Extractor
from earsight.extract.extraction import Extraction, extract
from earsight.extract.store import Arrays
from earsight.media.blocks import Block, SoundRequest
from earsight.media.recording import Recording
from earsight.runtime.workspace import Workspace

_REQUEST = SoundRequest(16000)
_WINDOW, _HOP = 2048, 500
_FRAMES_PER_SECOND = _REQUEST.sample_rate // _HOP
_BINS = slice(16, 448)
"""125 to 3,500 Hz, which every codec keeps."""
_AROUND = np.ones((9, 31), np.uint8)
"""A peak is the highest of these frames and bins."""
_PEAKS_PER_SECOND = 8
_FAN_OUT = 5
_NEIGHBOURS = tuple(combinations(range(1, _FAN_OUT + 1), 2))
_MOST_HASHES = 20_000_000
"""Past this (70 hours), only a share of the hashes is kept: the same ones in every recording."""
_COPIES = 3
"""A hash is paired with this many later occurrences. More copies are joined through these."""
_LEAST_OVERLAP = 2 * _FRAMES_PER_SECOND
_LEAST_VOTES, _LEAST_PEAKS, _LEAST_SHARE, _SURE_PEAKS = 2, 6, 0.35, 200
"""A match needs a share of the overlap's peaks, so a camera's start-up beep joins nothing."""


@dataclass(frozen=True)
class PeakExtractor:
    """Gives `peaks`, int32 `[peak, 2]`: frame from the recording's start, and frequency bin."""

    key = "spectral peaks 1"

    def requests(self, recording: Recording) -> list[SoundRequest]:
        return [_REQUEST] if recording.sound_path else []

    def __call__(self, block: Block, recording: Recording) -> Arrays:
        first = round(block.start_seconds * _FRAMES_PER_SECOND)
        peaks = spectral_peaks(block.sound[_REQUEST].samples[0])
        return {"peaks": (peaks + np.array([first, 0])).astype(np.int32)}


def extract_for_training(
    corpus: Corpus, extractors: Sequence[Extractor], workspace: Workspace
) -> tuple[Corpus, Extraction]:
    """Run the extractors, and in the same pass find the corpus's `duplicates`."""
    peaks = PeakExtractor()
    extraction = extract(corpus.sources, [*extractors, peaks], workspace)
    corpus = corpus.after(extraction)
    heard = [source for source in corpus.sources if peaks.requests(source.recording)]
    pairs = matching_pairs([extraction.load(peaks, source)["peaks"] for source in heard])
    duplicates = tuple((heard[i].recording.path, heard[j].recording.path) for i, j in pairs)
    if duplicates:
        note(
            f"Pairs of recordings that share sound, and so stay in one fold: {len(duplicates):,}, "
            f"such as {duplicates[0][0]} and {duplicates[0][1]}"
        )
    return replace(corpus, duplicates=duplicates), extraction


def spectral_peaks(samples: Floats) -> Ints:
    """Mono 16 kHz samples to the (frame, bin) of the peaks that stand out most, in time order."""
    if len(samples) < _WINDOW:
        return np.empty((0, 2), np.int64)
    frames = sliding_window_view(samples, _WINDOW)[::_HOP] * np.hanning(_WINDOW).astype(np.float32)
    level = np.log(np.abs(rfft(frames)[:, _BINS]) + 1e-5)
    level -= level.mean(axis=0)  # Hum, and the microphone's response, are in every frame.
    frame, band = np.nonzero((level == cv2.dilate(level, _AROUND)) & (level > 1e-3))
    count = len(samples) * _PEAKS_PER_SECOND // _REQUEST.sample_rate
    kept = np.sort(np.argsort(-level[frame, band], kind="stable")[:count])
    return np.stack([frame[kept], band[kept]], axis=1)


def matching_pairs(peaks: Sequence[Ints]) -> list[tuple[int, int]]:
    """Given each recording's peaks, give the pairs of recordings that share sound."""
    if len(peaks) < 2:
        return []
    one_in = 1 + sum(map(len, peaks)) * len(_NEIGHBOURS) // _MOST_HASHES
    hashed = [_hashes(own.astype(np.int64), one_in) for own in peaks]
    keys = np.concatenate([own for own, _ in hashed])
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    frame = np.concatenate([frames for _, frames in hashed])[order]
    file = np.repeat(np.arange(len(peaks), dtype=np.int32), [len(own) for own, _ in hashed])[order]
    votes = []
    for step in range(1, _COPIES + 1):
        at = np.flatnonzero((keys[:-step] == keys[step:]) & (file[:-step] != file[step:]))
        votes.append(np.stack([file[at], file[at + step], frame[at] - frame[at + step]], axis=1))
    candidates, counts = np.unique(np.concatenate(votes), axis=0, return_counts=True)
    best = {
        (one, other): offset
        for one, other, offset in candidates[np.argsort(counts)[np.sort(counts) >= _LEAST_VOTES]]
    }
    return sorted(
        (int(one), int(other))
        for (one, other), offset in best.items()
        if _agree(peaks[one], peaks[other] + np.array([offset, 0]))
    )


def _hashes(peaks: Ints, one_in: int) -> tuple[Ints, Ints]:
    """Hash three peaks' bins and the coarse gaps between them. Give the first peak's frame too."""
    frame, band = peaks.T
    first = np.arange(max(len(peaks) - _FAN_OUT, 0))
    keys = []
    for steps in _NEIGHBOURS:
        key = band[first]
        for step in steps:
            gap = np.minimum(frame[first + step] - frame[first], 255) // 4
            key = (key << 9 | band[first + step]) << 6 | gap
        keys.append(key)
    joined = np.concatenate(keys)
    kept = joined % 1_000_003 % one_in == 0
    return joined[kept], np.tile(frame[first], len(keys))[kept].astype(np.int32)


def _agree(one: Ints, other: Ints) -> bool:
    """Tell whether two recordings' peaks, on one time axis, coincide to a frame and a bin."""
    low, high = max(one[0, 0], other[0, 0]), min(one[-1, 0], other[-1, 0])
    if high - low < min(_LEAST_OVERLAP, np.ptp(one[:, 0]) / 2, np.ptp(other[:, 0]) / 2):
        return False
    one, other = (
        own[(own[:, 0] >= low) & (own[:, 0] <= high)] @ np.array([512, 1]) for own in (one, other)
    )
    near = np.add.outer([-512, 0, 512], [-1, 0, 1]).ravel()
    shared = one[np.isin(one, np.add.outer(other, near))]
    # By chance one peak in 200 has a partner.
    if len(shared) >= _SURE_PEAKS + len(one) / 20:
        return True
    # The same call, heard in two recordings, has its peaks in only a few of their seconds.
    seconds, all_seconds = (np.unique(own // (512 * _FRAMES_PER_SECOND)) for own in (shared, one))
    enough = max(_LEAST_PEAKS, _LEAST_SHARE * min(len(one), len(other)))
    return len(shared) >= enough and len(seconds) >= 0.7 * len(all_seconds)
