"""Holes, damage, chunks and long recordings."""

import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import av
import numpy as np
import pytest

from earsight.media.blocks import FrameRequest, SoundRequest
from earsight.media.file import MediaFile
from earsight.media.probe import probe
from earsight.media.read import read_blocks
from tests.media import making
from tests.media.making import MONO, Make, make

EACH_SECOND = FrameRequest(1, 96, 64)
BOTH = {"sound": [MONO], "frames": [EACH_SECOND]}


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_holes_are_unknown(tmp_path, name):
    how = Make(
        name,
        seconds=100,
        fps=4,
        rate=8000,
        shown=lambda seconds: 3 <= seconds < 8 or 14 <= seconds < 21 or 70 <= seconds < 75,
        heard=lambda seconds: seconds < 5 or 9 <= seconds < 12 or seconds >= 83,
    )
    recording = probe(make(tmp_path, how))
    blocks = list(read_blocks(recording, **BOTH))
    middles = np.arange(100) + 0.5
    assert making.frames_of(blocks, EACH_SECOND)[1].tolist() == list(filter(how.shown, middles))
    assert making.known_of(blocks).tolist() == list(map(how.heard, middles))
    assert not making.samples_of(blocks)[0, 13 * 16000 : 82 * 16000].any()
    making.assert_same(blocks, making.in_chunks(recording, 10, **BOTH))


@pytest.mark.parametrize("spoilt_from", [0, 9], ids=["packet", "slice"])
def test_damage_is_reported_and_gives_no_wrong_frame(tmp_path, spoilt_from):
    path = make(tmp_path, Make("a.mp4"))
    clean = list(read_blocks(probe(path), **BOTH))
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        for packet in container.demux():
            if packet.size and 8 <= packet.pts * packet.time_base < 9:
                size = packet.size - spoilt_from
                data[packet.pos + spoilt_from : packet.pos + packet.size] = b"\xff" * size
    path.write_bytes(data)

    blocks = list(read_blocks(probe(path), **BOTH))
    images, wanted, _ = making.frames_of(blocks, EACH_SECOND)
    assert set(np.arange(24) + 0.5) - set(wanted) == {8.5, 9.5}  # The next keyframe is at 10.5 s.
    assert np.array_equal(images, making.frames_of(clean, EACH_SECOND)[0][wanted.astype(int)])
    assert "has a damaged picture between 8 and 10 s" in blocks[0].faults
    assert "has damaged sound between 0 and 10 s" in blocks[0].faults
    assert np.flatnonzero(~making.known_of(blocks)).tolist() == [8]
    assert not blocks[1].faults
    making.assert_same(blocks, making.in_chunks(probe(path), 10, **BOTH))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_results_depend_on_neither_the_chunks_nor_the_other_requests(tmp_path, seed):
    random = np.random.default_rng(seed)
    params = f"keyint={random.choice([7, 40, 400])}:bframes={random.choice([2, 8])}:b-adapt=0"
    dropped = random.random(1000) < random.choice([0, 0.5])
    how = Make(
        f"a.{['mp4', 'mkv', 'ts', 'flv'][seed % 4]}",
        seconds=random.uniform(31, 45),
        fps=random.choice([1, 7.5, 12]),
        rate=11025,
        options={"preset": "superfast", "x264-params": f"{params}:open-gop={seed // 4}"},
        shown=lambda seconds: not dropped[round(seconds * 12)],
    )
    recording = probe(make(tmp_path, how))
    frames = [
        FrameRequest(rate, 48, 32, tolerance_seconds=random.choice([0, 0.1, 1]))
        for rate in (0.15, 1, random.uniform(2, 9))
    ]
    frames += [
        FrameRequest(1, 48, 32, tolerance_seconds=0.5, earliest=True),
        FrameRequest(1, 48, 32, tolerance_seconds=0.09, shift_seconds=random.choice([-0.2, 0.2])),
    ]
    requests = {"sound": [MONO, SoundRequest(8000)], "frames": frames}
    whole = list(read_blocks(recording, **requests))
    assert not any(block.faults for block in whole)
    for seconds in (10, 30):
        making.assert_same(making.in_chunks(recording, seconds, **requests), whole)
    making.assert_same(list(read_blocks(recording, sound=[MONO])), whole)
    for request in frames:
        making.assert_same(list(read_blocks(recording, frames=[request])), whole)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fps", "params"),
    [
        ("a.mp4", 10, "keyint=19:bframes=0"),
        ("a.mkv", 12, "keyint=25:bframes=3"),
        ("a.ts", 12.5, "keyint=13:bframes=2:open-gop=1"),
        ("a.avi", 10.2, "keyint=20:bframes=2"),
        ("a.mp4", 1, "keyint=2"),
    ],
)
def test_frames_that_follow_drifting_keyframes_are_even_and_the_same_in_chunks(
    tmp_path, name, fps, params
):
    options = {"preset": "superfast", "x264-params": f"{params}:scenecut=0"}
    recording = probe(make(tmp_path, Make(name, audio=None, seconds=65, fps=fps, options=options)))
    frames = [
        FrameRequest(1, 96, 64, tolerance_seconds=0.09, shift_seconds=shift, follow_keyframes=True)
        for shift in (0, 0.2, -0.2)
    ]
    whole = list(read_blocks(recording, frames=frames))
    assert not any(block.faults for block in whole)
    making.assert_same(making.in_chunks(recording, 10, frames=frames), whole)
    for request in frames:
        making.assert_same(list(read_blocks(recording, frames=[request])), whole)
    _, wanted, shown = making.frames_of(whole, frames[0])
    assert np.diff(wanted).min() > 0.2 and np.diff(wanted).max() < 1.35
    assert np.abs(wanted - shown).max() <= max(0.1, 1 / fps)


def repeated(folder, name, minutes):
    """Copy a minute's packets again and again."""
    minute = Make("minute.mkv", audio="flac", seconds=60, fps=1, rate=8000)
    with av.open(str(make(folder, minute))) as source, av.open(str(folder / name), "w") as output:
        streams = [output.add_stream_from_template(stream) for stream in source.streams]
        packets = [packet for packet in source.demux() if packet.size]
        shown = iter(range(-2000, 10**9, 1000))
        for start in range(0, minutes * 60_000, 60_000):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.time_base = packet.pts + start, packet.time_base
                copy.dts = copy.pts if packet.stream_index else next(shown)
                copy.duration, copy.is_keyframe = packet.duration, packet.is_keyframe
                copy.stream = streams[packet.stream_index]
                output.mux(copy)
    return folder / name


@pytest.mark.parametrize("name", ["long.mp4", "long.mkv"])
def test_late_chunks_are_cheap_and_memory_is_flat(tmp_path, name, monkeypatch):
    path = repeated(tmp_path, name, 20)
    packets, read = MediaFile.packets, []

    def counting(*arguments):
        for timed in packets(*arguments):
            read.append(timed.seconds)
            yield timed

    with monkeypatch.context() as patch:
        patch.setattr(MediaFile, "packets", counting)
        recording = probe(path)
        late = list(read_blocks(recording, start_seconds=1150, end_seconds=1160, **BOTH))
    assert not [seconds for seconds in read if 10 < seconds < 1100]
    assert making.numbers(late[0].frames[EACH_SECOND].images).tolist() == list(range(10, 20))

    blocks = read_blocks(recording, **BOTH)
    tracemalloc.start()
    try:
        held = [max(tracemalloc.get_traced_memory()[0] for _ in islice(blocks, n)) for n in (6, 24)]
    finally:
        tracemalloc.stop()
    assert held[1] < 1.3 * held[0]


def test_a_damaged_avi_keeps_its_clock(tmp_path):
    how = Make("a.avi", "mjpeg", "pcm_s16le", pixels="yuvj420p", options={})
    path = make(tmp_path, how)
    data = path.read_bytes()
    path.write_bytes(data[:100_000] + bytes(20_000) + data[120_000:])
    blocks = list(read_blocks(probe(path), **BOTH))
    assert making.loud_span(making.samples_of(blocks)[0]) == pytest.approx(making.TONE, abs=0.002)
    assert making.numbers(blocks[2].frames[EACH_SECOND].images).tolist() == [205, 215, 225, 235]


@pytest.mark.slow
def test_blocks_leave_nothing_for_the_cycle_collector(tmp_path):
    """FFmpeg's buffers are invisible to it, so it would run far too seldom."""
    blocks = read_blocks(probe(make(tmp_path, Make("a.mp4", rate=22050))), **BOTH)
    next(blocks)
    gc.collect()
    next(blocks)
    assert gc.collect() == 0


def test_chunks_may_be_read_in_threads(tmp_path):
    recording = probe(make(tmp_path, Make("a.mp4", rate=22050)))
    with ThreadPoolExecutor(3) as pool:
        readers = [read_blocks(recording, start_seconds=start, **BOTH) for start in (0, 10, 20)]
        making.assert_same(list(pool.map(next, readers)), list(read_blocks(recording, **BOTH)))
