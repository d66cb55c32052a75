"""Train a run's jointly learned classes and those taught by examples, and join their results."""

from dataclasses import replace

import numpy as np

from earsight.metrics.verdict import Verdict
from earsight.runtime.workspace import Workspace
from earsight.sounds.example_plan import ExamplePlan
from earsight.sounds.examples import ExampleTraining, train_example_classes
from earsight.sounds.learnable import unlearnable, validation_notes
from earsight.sounds.pipeline import SoundFeatures, Training, deal_folds, learn
from earsight.sounds.targets import Targets
from earsight.sounds.train import HeldOut
from earsight.sounds.validation import SoundValidation, validate
from earsight.tables.events import Events
from earsight.tables.groups import group_events
from earsight.tables.scores import Scores


def learn_all(
    features: SoundFeatures,
    plan: ExamplePlan,
    human: Events | None,
    seed: int,
    workspace: Workspace,
) -> tuple[Training, SoundValidation, ExampleTraining | None]:
    """Train and validate. `features` is of the plan's joint classes, and `human` their test."""
    targets = features.targets()
    unlearned = unlearnable(targets) if plan.classes else {}
    if plan.classes and len(unlearned) == len(features.classes):
        joint, folds = None, deal_folds(features, seed)
    else:
        joint = learn(features, seed, targets=targets)
        if not plan.classes:
            return joint, validate(features, joint, human), None
        folds = joint.folds

    whole = features.heard_in_full(workspace)
    by_example = train_example_classes(whole, plan, folds, workspace, alone=joint is None)
    scores = by_example.held_out
    unknown = replace(scores, values=scores.values * np.nan)
    tables = tuple(group_events(table, plan.classes) for table in plan.tables)
    own = replace(whole, classes=plan.classes, tables=tables, video=unknown, stream=unknown.values)
    targets = own.targets()
    if joint is None:
        unseen = HeldOut(scores, np.zeros(len(scores), np.float32), unknown.values, ())
        notes = validation_notes(targets.only([]), folds)
        training = Training(
            by_example.head, targets, folds, unseen, (*notes, *by_example.notes), unlearned
        )
    else:
        unseen = replace(
            joint.unseen,
            scores=_side_by_side(joint.held_out, scores),
            passes=np.hstack([joint.unseen.passes, unknown.values]),
        )
        training = replace(
            joint,
            targets=_joined(joint.targets, targets),
            unseen=unseen,
            notes=joint.notes + by_example.notes,
            more_parts=(by_example.head,),
        )
    validation = validate(features, joint, human) if joint else validate(own, training, None)
    verdicts = dict.fromkeys(plan.classes, Verdict.NOT_MEASURED)
    verdicts |= {name: one.verdict for name, one in by_example.assessments.items()}
    validation = replace(
        validation,
        assessments=validation.assessments | by_example.assessments,
        verdicts=validation.verdicts | verdicts,
    )
    return training, validation, by_example


def _side_by_side(left: Scores, right: Scores) -> Scores:
    return replace(
        left, classes=left.classes + right.classes, values=np.hstack([left.values, right.values])
    )


def _joined(left: Targets, right: Targets) -> Targets:
    names = vars(left).keys() - {"labels"}
    arrays = {name: np.hstack([getattr(left, name), getattr(right, name)]) for name in names}
    return Targets(_side_by_side(left.labels, right.labels), **arrays)
