"""Measure an ensemble of sounds runs against the labels that its members keep."""

from collections.abc import Mapping

import numpy as np

from earsight.metrics.pooling import window_max
from earsight.metrics.verdict import Verdict
from earsight.runs import folder
from earsight.runs.description import ClassDescription, SoundDescription
from earsight.runs.folder import Run
from earsight.sounds.validation import SoundValidation, validate_scores
from earsight.tables.match import match_files
from earsight.tables.read import read_events, read_scores
from earsight.tables.scores import Scores


def describe_ensemble(runs: Mapping[str, Run], verdicts: Mapping[str, Verdict]) -> SoundDescription:
    """Give each class its verdict. Its pass-bys are counted only if every member counts them."""
    members = [run.manifest.sounds for run in runs.values()]
    classes = {
        name: ClassDescription(
            verdict=verdict, passes_by=all(m.of(name).passes_by for m in members)
        )
        for name, verdict in verdicts.items()
    }
    return SoundDescription(classes=classes)


def validate_ensemble(runs: Mapping[str, Run], held_out: Scores) -> SoundValidation:
    """Validate the mean of runs' held-out scores. Each table comes from the first run with one."""

    def first(name: str) -> str | None:
        return next(
            (str(run.path(name)) for run in runs.values() if name in run.manifest.files), None
        )

    human, video, listed = map(first, (folder.REFERENCE, folder.VIDEO_LABELS, folder.RECORDINGS))
    files = held_out.windows.files
    sites = np.full(len(files) + 1, "", object)
    if listed and (recordings := read_events(listed)).site is not None:
        sites[match_files(recordings.files, files)[recordings.file_index]] = recordings.site
    names = [site or str(file) for site, file in zip(sites, files, strict=False)]
    labels, random = read_scores(video) if video else None, None
    # Each member that watched in rounds keeps the video labels of its own random share.
    for run in runs.values():
        if run.manifest.sounds.watching:
            own = read_scores(run.path(folder.VIDEO_LABELS))
            values = window_max(held_out.windows, match_files(own.windows.files, files), own)
            labels, known = (
                Scores(held_out.windows, own.classes, values),
                np.asarray(np.isfinite(values).any(axis=1)),
            )
            random = known if random is None else random & known
    return validate_scores(
        held_out,
        read_events(human) if human else None,
        labels,
        np.unique(names, return_inverse=True)[1],
        sites[:-1] != "",
        "Each held-out score is a mean of the members'. Their reports say what they had not seen.",
        random,
    )
