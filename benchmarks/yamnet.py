"""A peer: YAMNet's shape in ONNX Runtime, scripted as a careful user would.

    python -m benchmarks.yamnet GRAPH WAV HOP_SECONDS OUTPUT

It reads 16-bit mono WAV, resamples with soxr, takes YAMNet's 64 log-mel bands (25 ms frames, 10 ms
apart) and scores 0.96 s patches. Each core takes a minute at a time, through every step. Only four
of the 521 classes are written.
"""

import json
import os
import sys
import time
import wave
from concurrent.futures import ThreadPoolExecutor

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np
import onnxruntime
import soxr
from numpy.lib.stride_tricks import sliding_window_view

RATE, FRAME, STEP, PATCH_FRAMES, PIECE_FRAMES, BATCH = 16_000, 400, 160, 96, 5760, 8
WINDOW = np.hanning(FRAME + 1)[:-1].astype(np.float32)
_MELS = 1127 * np.log1p(np.linspace(0, RATE / 2, 257) / 700)
_EDGES = np.linspace(*1127 * np.log1p(np.array([125, 7500]) / 700), 66)
BANDS = np.float32([np.interp(_MELS, _EDGES[at : at + 3], [0, 1, 0]) for at in range(64)]).T


def main(graph: str, path: str, hop_seconds: str, output: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    name, hop = session.get_inputs()[0].name, round(float(hop_seconds) * RATE / STEP)
    start = time.perf_counter()
    with wave.open(path) as file:
        rate, length = file.getframerate(), file.getnframes()
    step = STEP * rate // RATE

    def score(first: int) -> np.ndarray:
        with wave.open(path) as file:
            file.setpos(first)
            raw = file.readframes((PIECE_FRAMES + PATCH_FRAMES - hop + 2) * step)
        sound = soxr.resample(np.frombuffer(raw, "<i2") / np.float32(32768), rate, RATE)
        frames = np.zeros(((len(sound) - FRAME) // STEP + 1, 512), np.float32)
        np.multiply(sliding_window_view(sound, FRAME)[::STEP], WINDOW, frames[:, :FRAME])
        bands = np.log(np.abs(np.fft.rfft(frames, norm="forward")) @ (512 * BANDS) + 0.001)
        patches = sliding_window_view(bands, (PATCH_FRAMES, 64))[::hop]
        batches = (patches[at : at + BATCH].copy() for at in range(0, len(patches), BATCH))
        return np.concatenate([session.run(None, {name: batch})[0][:, :4] for batch in batches])

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        scores = np.concatenate(list(pool.map(score, range(0, length - rate, PIECE_FRAMES * step))))
    np.savetxt(output, scores, "%.4f", ",")
    print(json.dumps({"seconds": time.perf_counter() - start, "patches": len(scores)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
