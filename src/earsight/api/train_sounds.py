"""`earsight train sounds`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from earsight.api.scored import count_table
from earsight.base.errors import Skipped
from earsight.base.progress import note
from earsight.base.summary import TextTable
from earsight.corpus.human_labels import check_matches, check_names
from earsight.corpus.inputs import Inputs, as_list, list_inputs
from earsight.media.find import absolute_name
from earsight.metrics.evaluation import SoundEvaluation
from earsight.metrics.verdict import Verdict
from earsight.recipes.load import DEFAULT, Overrides, parse_overrides
from earsight.recipes.options import check_seed, sounds_recipe
from earsight.recipes.sounds_recipe import SoundsRecipe
from earsight.report.findings import Findings
from earsight.report.sounds import write_sounds_report
from earsight.runs import folder
from earsight.runs.manifest import Manifest
from earsight.runs.options import SoundsOptions
from earsight.runs.outputs import check_run_output
from earsight.runtime.workspace import Workspace
from earsight.sounds.all_classes import learn_all
from earsight.sounds.answers import count_used, read_answers, reviewed_candidates, with_joined_noes
from earsight.sounds.class_fits import USUAL_HEAD_SHARE
from earsight.sounds.example_plan import ExamplePlan, plan_examples
from earsight.sounds.pipeline import (
    SoundFeatures,
    Training,
    choose_classes,
    extract_features,
)
from earsight.sounds.run import write_run
from earsight.sounds.validation import SoundValidation
from earsight.tables.events import Events
from earsight.tables.names import class_columns
from earsight.tables.read import TableLike, read_events
from earsight.tables.scores import Scores
from earsight.tracking.tracks import Tracks


@dataclass(frozen=True, eq=False)
class TrainedSounds:
    """A run that was written, with the held-out scores and how they measure up."""

    output: Path
    manifest: Manifest
    labels: Scores
    held_out: Scores
    validation: SoundValidation
    skipped: tuple[Skipped, ...]
    tagged: dict[str, int]
    """For each class, the recordings that are said to hold it somewhere."""
    examples: dict[str, int]
    """For each class that is taught by examples, their number."""

    @property
    def evaluations(self) -> dict[str, SoundEvaluation]:
        """Metrics against `human_labels` and `video_labels`, where there are any."""
        return self.validation.evaluations

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """Whether each class can be used."""
        return self.validation.verdicts

    def summary(self) -> Sequence[TextTable | str]:
        table = count_table("Labels, in windows", self.labels)
        for heading, counts in (("whole files", self.tagged), ("examples", self.examples)):
            if any(counts.values()):
                rows = [(*row, counts.get(str(row[0]), 0)) for row in table.rows]
                table = replace(table, columns=(*table.columns, heading), rows=rows)
        watching = self.manifest.sounds.watching
        parts = [table, *([watching.summary()] if watching else []), *self.validation.summary()]
        parts += self.manifest.sounds.count_warnings()
        return [*parts, f"Wrote {self.output}; open {self.output / folder.REPORT}"]


def train_sounds(
    inputs: Inputs = (),
    *,
    output: str | Path,
    classes: str | Sequence[str] | None = None,
    labels: TableLike | None = None,
    examples: Inputs | None = None,
    sites: TableLike | None = None,
    boxes: TableLike | Tracks | None = None,
    background: Inputs | None = None,
    watch: str | None = None,
    add: bool = False,
    report_sound: bool = False,
    recipe: str | Path = DEFAULT,
    set: Overrides = (),
    seed: int = 0,
    detector: str | Path | None = None,
    sound_encoder: str | Path | None = None,
    device: str = "auto",
    cache: str | Path | None = None,
    ray: str | None = None,
) -> TrainedSounds:
    """Train an audio-only classifier from unlabelled video, people's labels, or examples.

    Args:
        inputs: Recordings, folders of them, or tables with a `file` column.
        output: The run folder to write. Review answers that it holds are used, and kept.
        classes: What to learn, such as `bus,car` or `traffic=car+truck,bark=dog`. By default the
            classes of `labels`, or else the recipe's.
        labels: People's labels, which win over video labels where they speak.
        examples: A folder with a folder of clips for each further class, or a table of spans. Such
            a class is told from the unlabelled recordings, and changes no other class.
        sites: A `file,site` table of what must never straddle a split. It may also have `fold` and
            `sound_offset` columns. By default, groups are inferred from views, names and times.
        boxes: A table of boxes or tracks to learn from, in place of the detector's.
        background: Recordings in which none of the classes occurs, such as what the recorder hears
            when nothing passes.
        watch: How much video to watch: `all`, a length such as `5h`, or `auto`, the default. That
            watches up to two hours in full, and more in rounds, until quality stops rising.
        add: Train the run again with the inputs and options that it recorded, and those given now.
        report_sound: Let the report's examples be played. Their sound may hold speech.
    """
    run = Path(output)
    options = SoundsOptions(
        inputs=as_list(inputs),
        examples=[] if examples is None else as_list(examples),
        background=[] if background is None else as_list(background),
        sites=[] if sites is None else [sites],
        labels=labels,
        boxes=boxes,
        classes=classes if classes is None or isinstance(classes, str) else ",".join(classes),
        recipe=str(recipe),
        set=parse_overrides(set),
        seed=seed,
        detector=None if detector is None else str(detector),
        sound_encoder=None if sound_encoder is None else str(sound_encoder),
        report_sound=report_sound,
        watch=None if watch is None else str(watch),
    )
    options = options.added_to(run) if add else options
    check_run_output(run, options.sources)
    check_seed(options.seed)
    return _train(run, options, _recipe(options), Workspace.choose(cache, device, ray))


def _recipe(options: SoundsOptions) -> SoundsRecipe:
    models = {"detector": options.detector, "sound_encoder": options.sound_encoder}
    watch = {} if options.watch is None else {"watch.amount": options.watch}
    settings = sounds_recipe(options.recipe, options.set | watch, **models)
    if options.sound_encoder is not None and settings.head.share in (0, "auto"):
        # Whoever names an encoder means it to be used.
        head = settings.head.model_copy(update={"share": USUAL_HEAD_SHARE})
        settings = settings.model_copy(update={"head": head})
    return settings


def _plan(
    run: Path,
    options: SoundsOptions,
    answers: Events | None,
    settings: SoundsRecipe,
    workspace: Workspace,
) -> tuple[ExamplePlan, Events | None, list[Events]]:
    """Settle the recordings and classes. Also give the joint classes' labels and tables."""
    listing = list_inputs(options.inputs)
    reviewed, confirmed = reviewed_candidates(run, list(listing.files))
    if reviewed:
        note(f"Also training on the recordings of reviewed candidates: {len(reviewed):,}")
        listing = list_inputs([*options.inputs, *reviewed])
    human = None if options.labels is None else read_events(options.labels)
    tables = [] if human is None else [human]
    tables += [with_joined_noes(answers)] if answers else []
    for table in tables:
        check_matches(table, list(listing.files), needed=table is human)
    sounds = choose_classes(options.classes, human, settings)
    if options.classes is None:
        new = class_columns(confirmed, list(sounds)) < 0
        sounds = sounds | dict(compress(confirmed.items(), new))
    if human is not None:
        check_names(human, sounds)
    elif unused := [table.name for table in listing.tables if table.classes]:
        note(
            f"{unused[0]} only lists the recordings here; to learn its labels, give it as --labels"
        )
    plan = plan_examples(
        options.examples,
        listing,
        sounds,
        tables,
        settings,
        workspace,
        by_default=options.classes is None,
        reviewed=frozenset(map(absolute_name, reviewed)),
        boxes=options.boxes,
    )
    joint = [table for table in map(plan.joint_table, tables) if table is not None]
    return plan, plan.joint_table(human), joint


def _train(
    run: Path, options: SoundsOptions, settings: SoundsRecipe, workspace: Workspace
) -> TrainedSounds:
    answers = read_answers(run)
    plan, human, tables = _plan(run, options, answers, settings, workspace)
    features = extract_features(
        plan.joint_listing,
        plan.joint_classes,
        tables,
        options.sites_table,
        settings,
        workspace,
        boxes=options.boxes,
        background=options.background or None,
        watch_seed=options.seed,
    )
    reference = features.tables[0] if human else None
    training, validation, by_example = learn_all(features, plan, reference, options.seed, workspace)
    for line in training.notes:
        note(line)
    joint = training.targets.only(range(len(training.fits) - len(plan.classes)))
    sides = [joint, by_example.said] if by_example else [joint]
    used = sum(count_used(answers, one) for one in sides) if answers else 0
    if answers and used < len(answers):
        note(f"{answers.name}: {len(answers) - used:,} of {len(answers):,} answers were not used")
    features = replace(features, classes=features.classes | plan.classes)
    example_counts = by_example.counts if by_example else {}
    with folder.writing_run(run) as draft:
        manifest = write_run(draft, run, features, training, validation, options.seed)
        details = manifest.details | {"options": options.record(run)}
        manifest = manifest.model_copy(update={"details": details})
        counts = used, len(answers or ()) - used
        findings = _findings(run, features, training, manifest, validation, counts)
        findings = replace(findings, example_counts=example_counts)
        write_sounds_report(draft / folder.REPORT, findings, sound=options.report_sound)
        manifest = folder.seal(draft, manifest)
    tagged = (training.targets.weak == 1).sum(axis=0).tolist()
    return TrainedSounds(
        run,
        manifest,
        training.targets.labels,
        training.held_out,
        validation,
        features.skipped,
        dict(zip(training.held_out.classes, tagged, strict=True)),
        example_counts,
    )


def _findings(
    run: Path,
    features: SoundFeatures,
    training: Training,
    manifest: Manifest,
    validation: SoundValidation,
    answers: tuple[int, int],
) -> Findings:
    return Findings(
        name=run.resolve().name,
        manifest=manifest,
        asked=features.classes,
        sources=features.corpus.sources,
        sites=features.places.groups(features.corpus),
        sites_given=not features.places.without_site and bool(features.places.site),
        skipped=features.skipped,
        labels=training.targets.labels,
        human=training.targets.human,
        weak=training.targets.weak == 1,
        held_out=training.held_out,
        validation=validation,
        answers=answers,
        tracks=features.tracks,
        detector=features.detector,
        settings=features.recipe.labels,
    )
