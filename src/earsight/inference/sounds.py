"""A trained sound classifier, for arrays, streams and cached recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from earsight.base.arrays import Floats
from earsight.base.clock import count_windows
from earsight.base.errors import EarsightError
from earsight.extract.chunks import CHUNK_SECONDS
from earsight.extract.extraction import Extraction
from earsight.extract.sources import SourceFile, windows_of
from earsight.extract.store import Arrays, join
from earsight.inference.sound_graph import SoundGraph
from earsight.media.arrays import SoundConverter
from earsight.media.blocks import Sound
from earsight.runs.description import SoundDescription
from earsight.runs.ensembles import members_of
from earsight.runs.folder import Run
from earsight.sounds.near_road import NearRoad
from earsight.sounds.prediction import Prediction
from earsight.tables.names import class_columns
from earsight.tables.scores import Scores, Windows

_CASTING_VOTE = 0.01
"""The first member's extra weight in an ensemble's pass-bys."""


@dataclass(frozen=True, eq=False, repr=False)
class SoundModel:
    """A sounds run or an ensemble of them, as `earsight.load` gives it. Threads may share it."""

    classes: tuple[str, ...]
    description: SoundDescription
    """What training measured of each class."""
    extractors: tuple[SoundGraph, ...]

    @classmethod
    def of(cls, run: Run, cache: Path | None = None) -> "SoundModel":
        """Read a run's graphs. With `cache`, they are compiled only once on this machine."""
        if run.manifest.job == "ensemble":
            members = (cls.of(one, cache) for one in members_of(run).values())
            graphs = [graph for one in members for graph in one.extractors]
        else:
            graphs = [SoundGraph.of(run, cache)]
        return cls(run.manifest.classes, run.manifest.sounds, tuple(graphs))

    @property
    def window_seconds(self) -> int:
        """The length of sound that each row of scores is about."""
        return self.extractors[0].window_seconds

    def __repr__(self) -> str:
        return f"<SoundModel: {', '.join(self.classes)}>"

    def predict(self, waveform: ArrayLike, sample_rate: int) -> Prediction:
        """Score sound that is in memory, as the `predict` command would score it in a file.

        Args:
            waveform: `[sample]`, `[channel, sample]` or `[sample, channel]`; a NumPy array or a
                tensor; floats with full scale at 1, or integers.
            sample_rate: In hertz. Any rate is resampled.
        """
        stream = self.stream(sample_rate)
        scores = Prediction.join([stream.push(waveform), stream.close()])
        if not len(scores):
            raise EarsightError("the waveform is empty")
        return scores

    def stream(self, sample_rate: int) -> "SoundStream":
        """Begin scoring sound that arrives in chunks of any size."""
        return SoundStream(self, sample_rate)

    def scores(self, extraction: Extraction, sources: Sequence[SourceFile]) -> Prediction:
        """Collect the predictions for recordings that have been through `extractors`."""
        windows = windows_of(sources, self.window_seconds)
        counts = np.bincount(windows.file_index).tolist()
        results = [
            join(
                [
                    graph.settled(
                        {
                            name: rows[:count]
                            for name, rows in extraction.load(graph, source).items()
                        },
                        NearRoad(),
                    )
                    for source, count in zip(sources, counts, strict=True)
                ]
            )
            for graph in self.extractors
        ]
        return self.average(results, windows)

    def average(self, results: Sequence[Arrays], windows: Windows) -> Prediction:
        """Take the mean of each graph's results for the same windows."""
        orders = [class_columns(self.classes, one.network.info.classes) for one in self.extractors]

        decided = all(one.decides_passes for one in self.extractors)

        def mean(name: str, casting_vote: float = 0) -> np.ndarray:
            own = [result[name][:, order] for result, order in zip(results, orders, strict=True)]
            even = np.mean(own, axis=0)
            return np.asarray(even + casting_vote * (own[0] - even) if casting_vote else even)

        return Prediction(
            windows,
            self.classes,
            mean("values"),
            "sounds",
            unfamiliar=np.mean([result["unfamiliar"] for result in results], axis=0) > 0.5,
            # If every tie counted, two members would count whatever either one finds.
            passes=mean("passes", _CASTING_VOTE * decided),
            level=results[0]["level"],
            decided=decided,
        )

    def probabilities(self, scores: Scores) -> Scores:
        """Turn this model's scores into calibrated probabilities, where 0.5 decides nothing.

        A class without a calibration, such as one learned from examples, is NaN.
        """
        odds = self._odds(scores.classes)
        return replace(scores, values=odds * scores.values / (1 + (odds - 1) * scores.values))

    def scores_at(self, probabilities: Mapping[str, float]) -> dict[str, float]:
        """Give the score at which each named class has the given calibrated probability."""
        odds = {name: 1 / float(self._odds([name])[0]) for name in probabilities}
        return {k: odds[k] * p / (1 + (odds[k] - 1) * p) for k, p in probabilities.items()}

    def _odds(self, names: Sequence[str]) -> Floats:
        """Give the factor from each class's odds to its calibrated odds. One must be known."""
        shifts = np.array([self.description.of(name).shift for name in names], np.float32)
        if np.isnan(shifts).all():
            raise EarsightError(
                f"the run holds no calibration of {names[0]}, so it has no probabilities; "
                "ensembles, classes learned from examples and runs of release 0.1.0 have none"
            )
        return np.exp(shifts)


class SoundStream:
    """Scores sound as it arrives, in flat memory. Together, the results equal `predict`'s."""

    def __init__(self, model: SoundModel, sample_rate: int) -> None:
        self._model = model
        self._feeds = [_Feed(graph, sample_rate) for graph in model.extractors]
        self._given = 0
        self._closed = False

    def push(self, samples: ArrayLike) -> Prediction:
        """Add samples, laid out as for `predict`, and give the windows that are now ready."""
        if self._closed:
            raise EarsightError("the stream is closed; begin another with model.stream()")
        for feed in self._feeds:
            feed.add(feed.converter.push(samples), last=False)
        return self._take(np.inf)

    def close(self) -> Prediction:
        """End the sound, and give the remaining windows."""
        for feed in () if self._closed else self._feeds:
            feed.add(feed.converter.close(), last=True)
        self._closed = True
        return self._take(round(self._feeds[0].duration_seconds, 3))

    def _take(self, end_seconds: float) -> Prediction:
        count = min(len(feed.ready["level"]) for feed in self._feeds)
        results = [feed.take(count) for feed in self._feeds]
        window = self._model.window_seconds
        windows = Scores.from_array(
            results[0]["values"],
            self._model.classes,
            start_seconds=self._given * window,
            end_seconds=end_seconds,
            window_seconds=window,
        ).windows
        self._given += count
        return self._model.average(results, windows)


class _Feed:
    """The sound that one graph still needs, and its results that have not been taken."""

    def __init__(self, graph: SoundGraph, sample_rate: int) -> None:
        self.graph = graph
        self.converter = SoundConverter(sample_rate, graph.sample_rate)
        none = np.empty((0, len(graph.counted)), np.float32)
        self.ready: Arrays = {
            "values": none,
            "unfamiliar": np.empty(0, bool),
            "passes": none,
            "level": np.empty(0, np.float32),
        }
        self._samples = np.empty(0, np.float32)
        self._held_from = self._scored_to = 0
        self._road = NearRoad()

    @property
    def duration_seconds(self) -> float:
        return self._held_from + len(self._samples) / self.graph.sample_rate

    def add(self, samples: np.ndarray, *, last: bool) -> None:
        graph, (past, future) = self.graph, self.graph.margin_seconds
        self._samples = np.concatenate([self._samples, samples])
        rate, length = graph.sample_rate, self.duration_seconds
        if last:
            stop = (
                count_windows(length, graph.window_seconds) * graph.window_seconds if length else 0
            )
        else:
            stop = int(length - future) // graph.block_seconds * graph.block_seconds
        results = [self.ready]
        while self._scored_to < stop:
            end = min(self._scored_to + CHUNK_SECONDS, stop)
            own = self._samples[None, : (end + future - self._held_from) * rate]
            seconds = slice(self._scored_to - self._held_from, end - self._held_from)
            results.append(graph(Sound.without_holes(own, rate), seconds))
            dropped = min(max(end - past - self._held_from, 0), len(self._samples) // rate)
            self._samples = self._samples[dropped * rate :]
            self._held_from, self._scored_to = self._held_from + dropped, end
        self.ready = join(results)

    def take(self, count: int) -> Arrays:
        taken = {name: rows[:count] for name, rows in self.ready.items()}
        self.ready = {name: rows[count:] for name, rows in self.ready.items()}
        return self.graph.settled(taken, self._road)
