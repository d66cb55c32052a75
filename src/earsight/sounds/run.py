"""From a trained sound classifier to the files of its run."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from earsight.corpus.skipped import report_skipped
from earsight.metrics.assessment import Assessment
from earsight.metrics.count_error import CountError
from earsight.metrics.tagging import precision_recall_curve
from earsight.networks.compact import FUTURE_SECONDS, PAST_SECONDS
from earsight.runs import folder
from earsight.runs.description import ClassDescription, OperatingPoint, SoundDescription
from earsight.runs.manifest import Manifest
from earsight.runtime.network import Network, NetworkInfo
from earsight.sounds.count_errors import count_errors, held_out_events
from earsight.sounds.graph import build_graph
from earsight.sounds.pipeline import (
    SoundFeatures,
    Training,
)
from earsight.sounds.robustness import measure_robustness
from earsight.sounds.validation import SoundValidation
from earsight.tables.names import names_from, strings
from earsight.tables.write import write_events, write_scores, write_table

_ENOUGH_HITS = 10
"""A precision that rests on fewer true positives is not recorded."""


def _write_tables(draft: Path, run: Path, features: SoundFeatures, training: Training) -> None:
    write_scores(training.targets.labels, draft / folder.LABELS, relative_to=run)
    write_scores(training.held_out, draft / folder.HELD_OUT, relative_to=run)
    if features.tracks.recordings:
        write_table(features.tracks, draft / folder.TRACKS, relative_to=run)
        write_scores(features.unbiased_video, draft / folder.VIDEO_LABELS, relative_to=run)
    if features.watched:
        write_events(features.watched.table, draft / folder.WATCHED, relative_to=run)
    folds = training.folds
    recordings = features.places.table(features.corpus, strings(folds.names)[folds.fold])
    write_events(recordings, draft / folder.RECORDINGS, relative_to=run)
    report_skipped(features.skipped, draft / folder.SKIPPED, relative_to=run)


def write_run(
    draft: Path,
    run: Path,
    features: SoundFeatures,
    training: Training,
    validation: SoundValidation,
    seed: int,
) -> Manifest:
    """Write the graph and tables into the `draft` of the folder `run`, and give the manifest."""
    classes, seconds = training.held_out.classes, features.recipe.window_seconds
    fits = zip(classes, training.fits, strict=True)
    _write_tables(draft, run, features, training)
    events = held_out_events(training.unseen)
    write_events(events, draft / folder.HELD_OUT_EVENTS, relative_to=run)
    errors = count_errors(events, training.unseen, training.targets.unbiased(), validation.site)
    if validation.reference is not None:
        write_events(validation.reference, draft / folder.REFERENCE, relative_to=run)
    graph = build_graph(features.front_ends, training.parts, classes, seconds)
    info = NetworkInfo(
        output_shape=(1, -1, len(classes)), sample_rate=features.front_ends.sample_rate
    )
    model = Network.from_bytes(graph.SerializeToString(), info)
    (draft / folder.MODEL).write_bytes(model.onnx_bytes())
    robustness = measure_robustness(model, features, training)
    return Manifest(
        job="sounds",
        classes=classes,
        window_seconds=features.recipe.window_seconds,
        sample_rate=features.front_ends.sample_rate,
        sounds=SoundDescription(
            past_seconds=PAST_SECONDS,
            future_seconds=FUTURE_SECONDS,
            decides_passes=True,
            classes=_describe_classes(training, validation, errors),
            robustness=robustness,
            watching=features.watched.record if features.watched else None,
        ),
        seed=seed,
        recipe=features.recipe.model_dump(mode="json"),
        models=features.models(),
        calibrated_against={name: fit.calibrated_against for name, fit in fits},
        metrics={against: result.as_json() for against, result in validation.evaluations.items()},
        notes=training.notes,
        details=_details(run, features),
    )


def _details(run: Path, features: SoundFeatures) -> dict[str, object]:
    """Record what `review` needs to play the recordings."""
    recordings = (source.recording for source in features.corpus.sources)
    offsets = {one.path: one.sound_offset_seconds for one in recordings if one.sound_offset_seconds}
    return {
        "objects": features.classes,
        "sound_offsets": dict(zip(names_from(offsets, run), offsets.values(), strict=True)),
    }


def _describe_classes(
    training: Training, validation: SoundValidation, errors: Mapping[str, CountError | None]
) -> dict[str, ClassDescription]:
    classes = {name: ClassDescription(verdict=one) for name, one in training.unlearned.items()}
    for name, fitted in zip(training.held_out.classes, training.fits, strict=True):
        curve, against = _operating_points(validation.assessments.get(name))
        classes[name] = ClassDescription(
            shift=fitted.calibration.shift,
            head_share=fitted.head_share,
            passes_by=fitted.passes_from > 0,
            count_error=errors[name],
            curve=curve,
            curve_against=against,
            verdict=validation.verdicts[name],
        )
    return classes


def _operating_points(assessment: Assessment | None) -> tuple[tuple[OperatingPoint, ...], str]:
    """Sample a class's held-out curve, and name the reference that it was measured against."""
    if assessment is None or not assessment.varied_negatives or assessment.against == "examples":
        return (), ""
    curve = precision_recall_curve(assessment.positive, assessment.scores)
    hits = curve.recall * assessment.metrics.support
    rows = np.searchsorted(curve.recall, np.linspace(0, 1, 51)[1:] - 1e-9)
    points = tuple(
        OperatingPoint(
            threshold=curve.thresholds[row],
            precision=curve.precision[row],
            recall=curve.recall[row],
        )
        for row in np.unique(rows)[::-1]
        if hits[row] >= _ENOUGH_HITS - 0.5
    )
    return points, f"{assessment.against}, per {assessment.unit}"
