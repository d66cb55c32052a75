"""Measure a training's held-out scores, and reach a verdict on each class."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from earsight.base.arrays import Bools, Ints
from earsight.base.errors import EarsightError
from earsight.base.summary import TextTable
from earsight.metrics.assessment import Assessment, assess, only_classes
from earsight.metrics.evaluation import SoundEvaluation, evaluate_agreement, evaluate_sounds
from earsight.metrics.verdict import Verdict
from earsight.tables.events import Events
from earsight.tables.scores import Scores

if TYPE_CHECKING:  # An ensemble is validated without PyTorch.
    from earsight.sounds.pipeline import SoundFeatures, Training


@dataclass(frozen=True, eq=False)
class SoundValidation:
    """What the held-out scores show."""

    reference: Events | None
    """People's labels, if there are any. With a `state` column they are picked out, and no test."""
    evaluations: dict[str, SoundEvaluation]
    """Against `human_labels` and then `video_labels`, where there are any."""
    assessments: dict[str, Assessment]
    verdicts: dict[str, Verdict]
    """For every class that was asked for."""
    site: Ints
    """A number for each recording's site, or for the group that stands in for it."""
    claim: str
    """What the models that gave the scores had not seen."""

    def with_figures(self, names: Sequence[str]) -> dict[str, Assessment]:
        """Give the assessments of those classes that have enough negatives behind them."""
        found = ((name, self.assessments.get(name)) for name in names)
        return {name: one for name, one in found if one and one.varied_negatives}

    def fit_to_show(self) -> dict[str, SoundEvaluation]:
        """Give the evaluations without the classes whose negatives are too few to mean anything."""
        names = [name for name, one in self.verdicts.items() if one != Verdict.FEW_NEGATIVES]
        shown = {against: only_classes(one, names) for against, one in self.evaluations.items()}
        return {against: one for against, one in shown.items() if one.per_second or one.per_clip}

    def summary(self) -> list[TextTable | str]:
        """Give the figures against the best reference, and a line on each class."""
        shown = list(self.fit_to_show().values())
        lines = (f"{name}: {one.headline}; {one.reason}." for name, one in self.verdicts.items())
        parts = [self.claim, *shown[0].summary()] if shown else []
        results = (shown[0].per_second, shown[0].per_clip) if shown else ()
        covered = {name for result in results if result for name in result.classes}
        rows = [
            (name, one.against, one.metrics.average_precision, one.always_yes.average_precision)
            for name, one in self.with_figures([*self.verdicts]).items()
            if name not in covered
        ]
        if rows:
            columns = "class", "against", "AP", "always-yes AP"
            parts.append(
                TextTable("Other classes, held out" if shown else "Held out", columns, rows)
            )
        return [*parts, *lines]


def validate(
    features: "SoundFeatures", training: "Training", human: Events | None
) -> SoundValidation:
    """Measure held-out scores against people's labels, `human`, and against the video labels."""
    places, corpus = features.places, features.corpus
    site = training.folds.group * (len(set(places.groups(corpus))) > 1)
    known = np.array([path not in places.unknown for path in corpus.paths])
    random = features.seen & ~features.picked if features.watched else None
    found = validate_scores(
        training.held_out, human, features.video, site, known, places.claim(corpus), random
    )
    return replace(found, verdicts=found.verdicts | training.unlearned)


def validate_scores(
    held_out: Scores,
    human: Events | None,
    video: Scores | None,
    site: Ints,
    known: Bools,
    claim: str,
    random: Bools | None = None,
) -> SoundValidation:
    """Do the same on plain tables. `site` and `known` are as `assess` takes them.

    If only a part was watched, `random` marks the windows on which `video` may be the reference.
    """
    evaluations = {}
    if not np.isnan(held_out.values).all():
        if human is not None and human.state is None:
            # The table may be only about recordings that were skipped, or classes not learned.
            with suppress(EarsightError):
                evaluations["human_labels"] = evaluate_sounds(held_out, human)
        scored = held_out
        if video is not None and random is not None:
            scored, video = (
                replace(one, values=np.where(random[:, None], one.values, np.nan))
                for one in (held_out, video)
            )
        if video is not None and np.isfinite(video.values).any():
            evaluations["video_labels"] = evaluate_agreement(scored, video)
    found = {name: assess(name, evaluations.values(), site, known) for name in held_out.classes}
    verdicts = {name: one.verdict if one else Verdict.NOT_MEASURED for name, one in found.items()}
    assessments = {name: one for name, one in found.items() if one}
    return SoundValidation(human, evaluations, assessments, verdicts, site, claim)
