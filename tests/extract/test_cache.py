"""The cache never answers for other content, and survives what happens to it."""

import os
import shutil
from dataclasses import dataclass, replace

import numpy as np
import pytest

import earsight
from earsight import EarsightError
from earsight.base import digests
from earsight.corpus.inputs import open_corpus
from earsight.extract import chunks, sources, tasks
from earsight.extract.chunks import ChunkExtractor
from earsight.extract.extraction import extract
from earsight.media.blocks import SoundRequest
from earsight.media.read import read_blocks
from earsight.runtime.workspace import Workspace


@dataclass(frozen=True)
class Peaks:
    """An extractor with no network: each second's largest sample."""

    key = "peaks"

    def requests(self, recording):
        return [SoundRequest(8000)]

    def __call__(self, block, recording):
        return {"peak": block.sound[SoundRequest(8000)].samples.reshape(-1, 8000).max(axis=1)}


def peaks(inputs, cache):
    corpus = open_corpus(inputs, cache, "sound")
    extraction = extract(corpus.sources, [Peaks()], Workspace(cache))
    return [extraction.load(Peaks(), source)["peak"].tolist() for source in extraction.sources]


def steps(*levels):
    return np.outer(levels, [1, -1] * 4000).ravel() / 64


def test_a_recording_replaced_in_place_is_read_again(tmp_path, write_wav, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", 0)
    wav = write_wav(tmp_path / "a.wav", steps(1, 2, 3), 8000)
    before = wav.stat()
    assert peaks(wav, tmp_path / "cache") == [[1 / 64, 2 / 64, 3 / 64]]
    while wav.stat().st_ctime_ns == before.st_ctime_ns:
        write_wav(wav, steps(1, 9, 3), 8000)
        os.utime(wav, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert peaks(wav, tmp_path / "cache") == [[1 / 64, 9 / 64, 3 / 64]]


@pytest.mark.parametrize("moment", ["fingerprinting", "waiting", "decoding"])
def test_a_file_that_is_copied_again_meanwhile_leaves_no_holes(
    tmp_path, write_wav, monkeypatch, moment
):
    monkeypatch.setattr(digests, "_SETTLED_NS", 0)
    wav, cache = write_wav(tmp_path / "a.wav", steps(*range(1, 31)), 8000), tmp_path / "cache"
    whole = wav.read_bytes()

    def cut_short(then):
        return lambda *given, **named: (wav.write_bytes(whole[:200_000]), then(*given, **named))[1]

    with monkeypatch.context() as patch:
        if moment == "fingerprinting":
            patch.setattr(sources, "probe", cut_short(sources.probe))
        if moment == "decoding":
            patch.setattr(tasks, "read_blocks", cut_short(read_blocks))
        found, skipped = sources.identify({wav: None}, cache)
        if moment == "waiting":
            wav.write_bytes(whole[:200_000])
        [problem] = [*skipped, *extract(found, [Peaks()], Workspace(cache)).skipped]
    assert "a.wav changed while it was being read" in str(problem) and not problem.partly_read
    wav.write_bytes(whole)
    assert peaks(wav, cache) == [[level / 64 for level in range(1, 31)]]


def test_a_file_that_is_only_touched_meanwhile_is_still_read(tmp_path, write_wav, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", 0)
    wav = write_wav(tmp_path / "a.wav", steps(1), 8000)
    found, _ = sources.identify({wav: None}, tmp_path)
    os.utime(wav, (1, 1))
    assert not extract(found, [Peaks()], Workspace(tmp_path)).skipped


def test_a_file_known_by_its_stamp_is_not_digested_and_a_change_is_seen(
    tmp_path, write_wav, monkeypatch
):
    monkeypatch.setattr(digests, "_SETTLED_NS", 0)
    monkeypatch.setattr(sources, "file_digest", None)
    wav, found = tmp_path / "a.wav", []
    for level in (1, 2):
        os.utime(write_wav(wav, steps(level), 8000), (level, level))
        [source], _ = sources.identify({wav: None}, tmp_path, by_content=False)
        found += (
            extract([source], [Peaks()], Workspace(tmp_path)).load(Peaks(), source)["peak"].tolist()
        )
    assert found == [1 / 64, 2 / 64]
    assert sources.identify({wav: None}, tmp_path, by_content=False)[0] == [source]


class Neighbours(ChunkExtractor):
    """For each second, the level 8 s before it, its own and that 2 s after it; 0 if outside."""

    key, margin_seconds, requests = "neighbours", (8, 2), Peaks.requests

    def __call__(self, sound, seconds):
        levels = np.pad(sound.samples[0, ::8000] * 64, (8, 2))
        assert len(sound.known) == len(levels) - 10
        return {"levels": np.stack([levels[:-10], levels[8:-2], levels[10:]], axis=1)[seconds]}


@pytest.mark.parametrize(("length", "parts"), [(3, 1), (61, 1), (61, 2), (80, 32)])
def test_a_chunk_gets_its_margins_however_the_work_is_cut(
    tmp_path, write_wav, monkeypatch, length, parts
):
    monkeypatch.setattr(chunks, "CHUNK_SECONDS", 20)
    monkeypatch.setattr(tasks, "_TASKS_PER_RECORDING", parts)
    levels = range(1, length + 1)
    wav = write_wav(tmp_path / "a.wav", steps(*levels) * 0.75, 8000)
    [source], _ = sources.identify({wav: None}, tmp_path)
    extraction = extract([source], [Neighbours(), Peaks()], Workspace(tmp_path))
    monkeypatch.setattr(tasks, "read_blocks", None)
    expected = [[max(n - 8, 0), n, (n + 2) * (n + 2 <= length)] for n in levels]
    assert (extraction.load(Neighbours(), source)["levels"] / 0.75).tolist() == expected
    assert (extraction.load(Peaks(), source)["peak"] * 64 / 0.75).tolist() == list(levels)


def test_a_replaced_sound_file_is_read_again(street, tmp_path, write_wav):
    video = shutil.copy(street / "street1-1.mp4", tmp_path / "clip.mp4")
    for level in (4, 8):
        write_wav(tmp_path / "clip.wav", steps(*[level] * 10), 8000)
        assert peaks(video, tmp_path / "cache") == [[level / 64] * 10]


def test_equal_names_are_kept_apart_and_a_moved_folder_is_not_decoded(
    tmp_path, write_wav, monkeypatch
):
    for level in (1, 2):
        write_wav(tmp_path / "here" / f"day{level}" / "a.wav", steps(level), 8000)
    assert peaks(tmp_path / "here", tmp_path / "cache") == [[1 / 64], [2 / 64]]
    monkeypatch.setattr(tasks, "read_blocks", None)
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert peaks(moved, tmp_path / "cache") == [[1 / 64], [2 / 64]]


@pytest.mark.slow
def test_a_damaged_entry_is_computed_again(tmp_path, write_wav, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", 0)
    wav, cache = write_wav(tmp_path / "a.wav", steps(*range(1, 26)), 8000), tmp_path / "cache"
    right = peaks(wav, cache)
    files = {path: path.read_bytes() for path in cache.rglob("*") if path.is_file()}
    assert len(files) == 2
    for path, whole in files.items():
        flips = [
            whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 7)
        ]
        for damaged in (b"", whole[: len(whole) // 2], *flips):
            path.write_bytes(damaged)
            assert peaks(wav, cache) == right
        path.write_bytes(whole)


def test_sound_alone_shares_the_fingerprint_but_not_the_description(street, tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", 0)
    clip = street / "street1-1.mp4"
    [heard] = open_corpus(clip, tmp_path, "sound alone").sources
    monkeypatch.setattr(sources, "file_digest", None)
    [seen] = open_corpus(clip, tmp_path, "picture").sources
    assert seen.recording.picture_size and heard.fingerprint == seen.fingerprint
    assert heard.recording == replace(seen.recording, picture_size=None)
    monkeypatch.setattr(sources, "probe", None)
    assert open_corpus(clip, tmp_path, "sound alone").sources == (heard,)


def test_a_long_recording_is_opened_a_few_times_and_resumes_by_the_chunk(
    tmp_path, write_wav, monkeypatch
):
    monkeypatch.setattr(chunks, "CHUNK_SECONDS", 10)
    monkeypatch.setattr(tasks, "_TASKS_PER_RECORDING", 2)
    spans = []

    def read(recording, **asked):
        spans.append((asked["start_seconds"], asked["end_seconds"]))
        for block in read_blocks(recording, **asked):
            if block.start_seconds == 20 and asked["start_seconds"] == 0:
                raise EarsightError("the disk went away")
            yield block

    monkeypatch.setattr(tasks, "read_blocks", read)
    wav = write_wav(tmp_path / "a.wav", steps(*range(63)), 8000)
    assert peaks(wav, tmp_path / "cache") == []
    assert sorted(spans) == [(0, 40), (40, 70)]
    assert peaks(wav, tmp_path / "cache") == [[level / 64 for level in range(63)]]
    assert spans[2:] == [(20, 40)]


@pytest.mark.parametrize("seconds", [10, 30])
def test_results_do_not_depend_on_chunk_length_or_order(
    street, tmp_path, write_wav, monkeypatch, seconds
):
    from earsight.media.sample.render import render_clip
    from earsight.media.sample.script import Script, Visit

    long, short = tmp_path / "long.mp4", street / "street1-1.mp4"
    render_clip(long, Script((Visit("motorcycle", 8, 12), Visit("motorcycle", 28, 32)), seconds=34))

    def labels(*inputs):
        scores = earsight.label(inputs, output=tmp_path / "l.csv", classes="motorcycle").scores
        return scores.values[scores.windows.rows_of(inputs.index(long))]

    whole = labels(long, short)
    monkeypatch.setattr(chunks, "CHUNK_SECONDS", seconds)
    np.testing.assert_array_equal(labels(short, long), whole)
    assert whole[10] > 0.5 > whole[20]


def test_a_cache_that_cannot_be_written_is_one_line(tmp_path, write_wav):
    wav = write_wav(tmp_path / "a.wav", steps(1), 8000)
    with pytest.raises(EarsightError, match=r"cannot write .*a\.wav/cache"):
        peaks(wav, wav / "cache")


def test_the_cache_shows_its_size_and_clears_only_its_own_files(tmp_path, write_wav):
    wav = write_wav(tmp_path / "results" / "mine.wav", steps(1), 8000)
    peaks(wav, tmp_path)
    assert earsight.cache(cache=tmp_path).sizes["results"] > 0
    assert earsight.cache(clear="models", cache=tmp_path).sizes["results"] > 0
    earsight.cache(clear="all", cache=tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [wav]


def test_clearing_spares_files_that_are_only_named_by_a_digest(tmp_path):
    digest = "9e107d9d372bb6826bd81d3542a419d6"
    theirs = [
        *(f"recordings/{digest}{end}" for end in (".mp4", "/a.wav")),
        *(f"{top}/9e/{digest}.wav" for top in ("recordings", "results")),
        *(f"results/{digest}{end}" for end in (".parquet", "/scores.parquet")),
        f"results/ab/{digest}.parquet",
        f"models/{digest[::-1]}/model.onnx",
        f"models/{digest}/notes.txt",
        f"downloads/{digest}-holiday.mp4",
        f"compiled/{digest}.o",
    ]
    ours = [
        f"recordings/9e/{digest}.sound",
        f"results/seconds/9e/{digest}.safetensors",
        f"results/training/{digest}.safetensors",
        "results/9e/.draft-0123456789ab.parquet",
        *(f"models/{digest}/{name}" for name in ("model.onnx", "card.json", "lock")),
        f"downloads/{digest}-resnet50_places365.pth.tar",
        f"compiled/{digest}.blob",
    ]
    for name in theirs + ours:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text('{"graph_digest": ""}')
    earsight.cache(clear="all", cache=tmp_path)
    left = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {tmp_path / name for name in theirs}
