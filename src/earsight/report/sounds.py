"""The report of a sounds run. Its size is bounded, whatever the corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from earsight.base.periods import HOUR, hours_text
from earsight.base.summary import Cell, TextTable
from earsight.metrics import tagging
from earsight.metrics.assessment import Assessment
from earsight.report.charts import curve_figure, learning_figure
from earsight.report.examples import choose_examples, example_cards
from earsight.report.findings import Findings
from earsight.report.naming import counted, duration_text, skipped_sections, without_folders
from earsight.report.page import write_page
from earsight.report.parts import Folded, Note, Panels, Part, Row, Section
from earsight.report.robustness import robustness_section
from earsight.report.verdict import EXPLANATION, verdict_panel
from earsight.runs.description import Watching
from earsight.runs.folder import SKIPPED, WATCHED
from earsight.sounds.validation import SoundValidation
from earsight.tables.scores import DECISION_POINT

MOST_CLASSES = 24
_MOST_CURVES = 12
_MOST_SITE_COLUMNS = 8
_MOST_SITES = 50
_MOST_NOTES = 20


def write_sounds_report(path: Path, findings: Findings, *, sound: bool = False) -> None:
    """Write the report. With `sound`, each example can be played."""
    labels = findings.labels
    evidence = (labels.values >= DECISION_POINT).sum(axis=0) + findings.weak.sum(axis=0)
    columns = np.argsort(-evidence, kind="stable")[:MOST_CLASSES].tolist()
    names = [labels.classes[column] for column in columns]
    figures = findings.validation.with_figures(names)
    shown = {name: one for name, one in figures.items() if one.against != "examples"}
    unlearned = [name for name in findings.asked if name not in labels.classes]
    sections = [
        _verdicts(findings, [*names, *unlearned][:MOST_CLASSES]),
        results_section(findings.validation, names),
        robustness_section(findings.manifest.sounds.robustness, names),
        _examples(findings, columns, sound),
        _sites(findings, dict(list(shown.items())[:_MOST_SITE_COLUMNS])),
        _labels(findings, columns),
        _watching(findings.manifest.sounds.watching, names),
        *skipped_sections(findings.skipped, SKIPPED),
        _method(findings),
    ]
    seconds = sum(source.recording.duration_seconds for source in findings.sources)
    sites = counted(len(np.unique(findings.site_index)), findings.site_word)
    subtitle = (
        f"{counted(len(findings.sources), 'recording')} from "
        f"{sites}, {duration_text(seconds)} in all"
    )
    filled = [section for section in sections if section.parts]
    write_page(path, f"Sound classifier: {findings.name}", filled, subtitle=subtitle)


def _verdicts(findings: Findings, names: list[str]) -> Section:
    validation, site = findings.validation, findings.site_word
    verdicts, found = validation.verdicts, validation.assessments
    panels = [
        verdict_panel(name, verdicts[name], found.get(name), _trained_on(findings, name), site)
        for name in names
    ]
    parts: list[Part] = [validation.claim] if found else []
    parts.append(Panels(panels))
    if watching := findings.manifest.sounds.watching:
        parts.append(watching.summary())
    if len(findings.asked) > len(names):
        parts.append(
            f"The {len(names)} of {len(findings.asked):,} classes with the most evidence. "
            "run.json has the figures of all."
        )
    parts += [f"{note}." for note in findings.manifest.notes[:_MOST_NOTES]]
    if found and all(one.against == "video labels" for one in found.values()):
        parts.append(
            "No figure here is measured against people. Video labels have errors of their own, so "
            "only labels from people can show quality: give some with --labels."
        )
    used, unused = findings.answers
    if used:
        parts.append(
            f"Training used {counted(used, 'review answer')}. "
            "Nothing here is measured against them, since they were picked out."
        )
    if unused:
        parts.append(
            f"Training could not use {counted(unused, 'review answer')}: the recording or class "
            "is not in this run, a later answer overrides it, or a no covers only part of a window."
        )
    if found:
        parts.append(Note(f"{EXPLANATION} Intervals come from a bootstrap over {site}s."))
    return Section("Verdict", parts)


def _trained_on(findings: Findings, name: str) -> str:
    if name not in (labels := findings.labels).classes:
        return ""
    column = labels.classes.index(name)
    positive = labels.values[:, column] >= DECISION_POINT
    tagged = np.flatnonzero(findings.weak[:, column])
    sites = np.unique(findings.site_index[np.append(labels.windows.file_index[positive], tagged)])
    if name in findings.example_counts:
        return f"Trained on {counted(findings.example_counts[name], 'example')}."
    amounts = [(int(positive.sum()), "positive window"), (len(tagged), "tagged recording")]
    amount = " and ".join(counted(*pair) for pair in amounts if pair[0])
    return f"Trained on {amount} from {counted(len(sites), findings.site_word)}."


def results_section(validation: SoundValidation, names: Sequence[str]) -> Section:
    """Give the curves and tables of those classes among `names` that have figures."""
    if not (assessments := validation.with_figures(names)):
        return Section("Results", [])
    curves = [
        curve_figure(
            name,
            f"against {one.against}",
            tagging.precision_recall_curve(one.positive, one.scores),
            one.always_yes.precision,
        )
        for name, one in list(assessments.items())[:_MOST_CURVES]
    ]
    rows = [
        (
            name,
            f"{one.against}, per {one.unit}",
            one.metrics.average_precision,
            str(one.intervals.average_precision),
            one.always_yes.average_precision,
            str(one.intervals.ap_lead),
            str(one.intervals.f_lead),
        )
        for name, one in assessments.items()
    ]
    columns = ("class", "against", "AP", "interval", "always-yes AP", "lead in AP", "lead in F")
    parts: list[Part] = [Row(curves), TextTable("", columns, rows)]
    for evaluation in validation.fit_to_show().values():
        against = "video labels" if evaluation.agreement else "people's labels"
        summary = [
            without_folders(part) if isinstance(part, str) else _cut(part)
            for part in evaluation.summary()
        ]
        parts.append(Folded(f"All figures against {against}", summary))
    return Section("Results", parts)


def _cut(table: TextTable) -> TextTable:
    """Keep a table's first rows, and the averages at its end."""
    if len(table.rows) <= 10 * MOST_CLASSES:
        return table
    rows = [*table.rows[: 9 * MOST_CLASSES], *table.rows[-3:]]
    return replace(table, rows=rows, note=f"{table.note} The other classes are in run.json.")


def _examples(findings: Findings, columns: list[int], sound: bool) -> Section:
    examples = choose_examples(findings, columns)
    cards = example_cards(findings, examples, sound=sound)
    privacy = "People and vehicles are blurred. " if findings.tracks.recordings else ""
    privacy += "The sound may hold speech." if sound else "No sound is included."
    note = Note(
        "The most confident and the most disputed windows, outlined on their timelines. "
        "Heard means that the classifier says yes. A bar is "
        f"blue from {DECISION_POINT} up, and hatched where unknown. {privacy}"
    )
    return Section("Examples", [note, Panels(cards)] if cards else [])


def _sites(findings: Findings, assessments: Mapping[str, Assessment]) -> Section:
    site_index, word = findings.site_index, findings.site_word
    windows = np.bincount(site_index[findings.labels.windows.file_index])
    judged = np.zeros(len(windows), bool)
    for one in assessments.values():
        judged[one.site] = True
    largest = np.argsort(-windows * judged, kind="stable")[: min(judged.sum(), _MOST_SITES)]
    rows = []
    for site in largest.tolist():
        files = np.flatnonzero(site_index == site)
        row: list[Cell] = [without_folders(findings.site_name(int(files[0]))), len(files)]
        for one in assessments.values():
            positive, scores = one.positive[one.site == site], one.scores[one.site == site]
            row += [int(positive.sum()), tagging.f_score(positive, scores)]
        rows.append(row)
    if not rows:
        return Section("Sites", [])
    columns = [word, "recordings", *(text for name in assessments for text in (name, "F"))]
    table = TextTable(
        "",
        columns,
        sorted(rows, key=lambda row: str(row[0])),
        "Each class has its positives in the verdict's reference, and the held-out F. "
        "A dash means that the class was neither there nor reported.",
    )
    title = counted(int(judged.sum()), word)
    title = f"The {len(rows)} largest of {title}" if judged.sum() > len(rows) else f"All {title}"
    return Section(f"{word.title()}s", [table if len(rows) <= 12 else Folded(title, [table])])


def _labels(findings: Findings, columns: list[int]) -> Section:
    rows: list[tuple[Cell, ...]] = []
    for column in columns:
        name, own = findings.labels.classes[column], findings.labels.values[:, column]
        sides = (
            own >= DECISION_POINT,
            own < DECISION_POINT,
            np.isnan(own),
            findings.human[:, column],
        )
        against = findings.manifest.calibrated_against.get(name, "")
        rows.append((name, *(int(side.sum()) for side in sides), against))
    headings = ("class", "positive", "negative", "unknown", "from people", "calibrated against")
    note = f"In windows of {findings.manifest.window_seconds} s."
    return Section("Labels", [TextTable("", headings, rows, note)])


def _watching(watching: Watching | None, names: Sequence[str]) -> Section:
    if watching is None:
        return Section("Watching", [])
    by_reason = sorted(watching.seconds_by_reason.items(), key=lambda pair: -pair[1])
    unwatched = max(watching.total_seconds - sum(seconds for _, seconds in by_reason), 0)
    rows = [
        (reason, hours_text(seconds), f"{100 * seconds / watching.total_seconds:.1f} %")
        for reason, seconds in [*by_reason, ("not watched", unwatched)]
    ]
    note = (
        f"From {watching.watched_sites:,} of {counted(watching.sites, 'site')}. "
        f"{WATCHED} lists the stretches. What was not watched is unknown, and teaches nothing."
    )
    parts: list[Part] = [TextTable("", ("watched for", "length", "share"), rows, note)]
    measured = [name for name in names if name in watching.rounds[-1].average_precision]
    curves = {
        name: [one.average_precision[name] for one in watching.rounds]
        for name in measured[:_MOST_SITE_COLUMNS]
    }
    if curves:
        parts += [
            learning_figure([one.seconds / HOUR for one in watching.rounds], curves),
            Note(
                "The learning curve of a quick probe, and not of the classifier itself: its AP "
                "on the random share, with sites held out, after each round. A class that is too "
                "rare in the random share has no curve."
            ),
        ]
    return Section("Watching", parts)


def _method(findings: Findings) -> Section:
    manifest = findings.manifest
    rows = [
        (role.replace("_", " "), f"{without_folders(model.name)}, revision {model.revision[:12]}")
        for role, model in manifest.models.items()
    ]
    if findings.tracks.recordings:
        rows.append(("label rule", findings.settings.rule))
    rows += [("seed", str(manifest.seed)), ("Earsight", manifest.earsight_version)]
    return Section("Method", [TextTable("", ("setting", "value"), rows, "run.json has them all.")])
