"""`earsight predict`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import compress
from pathlib import Path

import numpy as np

from earsight.base.atomic import writing
from earsight.base.errors import Skipped
from earsight.base.periods import HOUR, Periods, parse_period
from earsight.base.progress import note, track
from earsight.base.summary import TextTable
from earsight.corpus.deployments import deploy, parse_zone
from earsight.corpus.inputs import Inputs, Need, as_list, open_corpus
from earsight.corpus.sites import place
from earsight.corpus.skipped import UNFAMILIAR_ENDING, list_beside, report_skipped
from earsight.extract.extraction import extract
from earsight.inference.counts import Counts, deployed
from earsight.inference.model import load
from earsight.inference.sounds import SoundModel
from earsight.inference.thresholds import Thresholds, event_rule
from earsight.inference.totals import Totals, batches, unfamiliar_spans
from earsight.runs.outputs import check_outputs
from earsight.runtime.workspace import Workspace
from earsight.tables.events import Events, concatenate
from earsight.tables.read import TableLike
from earsight.tables.scores import Scores
from earsight.tables.write import TableWriter


@dataclass(frozen=True, eq=False)
class Predicted:
    """What `predict` found."""

    output: Path | None
    counts: Counts | None
    """Set if `events`, `summary` or `report` was asked for, as is `events`."""
    skipped: tuple[Skipped, ...]
    _read_scores: Callable[[], Scores] = field(repr=False)
    _read_events: Callable[[], Events] = field(repr=False)
    _summary: Sequence[TextTable | str] = field(repr=False)

    @cached_property
    def scores(self) -> Scores:
        """Every score. Those of a very large corpus are read from the cache on first use."""
        return self._read_scores()

    @cached_property
    def events(self) -> Events | None:
        """Every event. Those of a very large corpus are found again on first use."""
        return self._read_events() if self.counts else None

    def summary(self) -> Sequence[TextTable | str]:
        return self._summary


def predict(
    run: str | Path,
    inputs: Inputs,
    *,
    output: str | Path | None = None,
    events: str | Path | None = None,
    summary: str | Path | None = None,
    report: str | Path | None = None,
    sites: TableLike | None = None,
    every: str = "1h",
    timezone: str | None = None,
    probabilities: bool = False,
    threshold: Thresholds = (),
    precision: float | None = None,
    min_seconds: float = 0,
    max_gap: float = 0,
    cache: str | Path | None = None,
    ray: str | None = None,
) -> Predicted:
    """Score recordings with a trained run, and count what is heard.

    Args:
        run: A folder from `train` or `ensemble`.
        inputs: Recordings, folders of them, or tables with a `file` column.
        output: The scores table to write, .csv or .parquet.
        events: Write this table, with a row for each pass-by or merged event.
        summary: Write this table of counts by site and period.
        report: Write this HTML page of counts by site, day and hour; for scenes, a timeline.
        sites: A `file,site` table. It may also have `start_time`, `full_scale_db` and
            `sound_offset` columns. By default a recording's site is its folder.
        probabilities: Write calibrated probabilities, in which 0.5 is not the decision point.
            `threshold` is then a probability too.
    """
    inputs = as_list(inputs)
    check_outputs([output, events, summary], report, [*inputs, sites])
    period, zone = parse_period(every), parse_zone(timezone)
    workspace = Workspace.choose(cache, "cpu", ray)
    model = load(run, cache=workspace.cache)
    sounds = isinstance(model, SoundModel)
    rule, about = event_rule(model, threshold, precision, min_seconds, max_gap, probabilities)
    shown: Callable[[Scores], Scores] = lambda scores: scores  # noqa: E731
    if probabilities and isinstance(model, SoundModel):  # Scenes' scores are probabilities.
        shown = model.probabilities
        trial = shown(Scores.from_array(np.zeros((1, len(model.classes))), model.classes))
        for name in compress(model.classes, np.isnan(trial.values[0])):
            note(f"{name} is not calibrated, so its probabilities are left empty")

    # A cluster's machines may see other stamps on the same file.
    by_content = not sounds or ray is not None
    need: Need = "sound alone" if sounds else "either"
    corpus = open_corpus(inputs, workspace.cache, need, by_content=by_content)
    corpus, places = place(corpus, sites)
    where = deploy(corpus, places, zone)
    extraction = extract(corpus.sources, model.extractors, workspace)
    corpus = corpus.after(extraction)

    lengths = dict.fromkeys([period, HOUR] if report else [period] if events or summary else [])
    counts = [Counts(model.classes, about, Periods(one, where.zone)) for one in lengths]
    totals, parts = Totals(model.classes, rule), batches(corpus.sources, len(model.classes))
    first = next((Path(path) for path in (output, events, summary, report) if path), None)
    unfamiliar = first and first.with_name(first.name + UNFAMILIAR_ENDING)

    @lru_cache(maxsize=1)
    def scores_of(rows: range) -> Scores:
        return model.scores(extraction, corpus.sources[rows.start : rows.stop])

    def events_of(rows: range, into: Sequence[Counts] = ()) -> Events:
        scores = scores_of(rows)
        found, deployments = rule(scores), [where.of[path] for path in scores.windows.files]
        for one in into:
            one.add(scores, found, deployments)
        return deployed(found, scores, deployments, counts[0].periods)

    def all_events() -> Events:
        return concatenate([events_of(rows) for rows in parts], None)

    with ExitStack() as files:
        paths = filter(None, (output, events, unfamiliar))
        writers = {path: files.enter_context(TableWriter(path)) for path in paths}
        for rows in track(parts, "Writing"):
            totals.add(scores_of(rows))
            if output:
                writers[output].add(shown(scores_of(rows)))
            if unfamiliar and (spans := unfamiliar_spans(scores_of(rows))):
                writers[unfamiliar].add(spans)
            if counts:
                found = events_of(rows, counts)
                if events:
                    writers[events].add(found)
    notes = [*totals.notes(), *(where.notes if counts else ())]
    for line in about.warnings() if counts else ():
        note(line)
    if summary:
        counts[0].write(summary)
    report_skipped(corpus.skipped, first and list_beside(first))
    if unfamiliar and totals.unfamiliar_seconds:
        notes.append(f"The unfamiliar spans are listed in {unfamiliar.name}.")
    elif unfamiliar:
        with writing(unfamiliar):
            unfamiliar.unlink(missing_ok=True)
    if report and first:
        from earsight.report.activity import write_activity_report
        from earsight.report.timeline import write_timeline_report

        name, listed_in = Path(run).resolve().name, list_beside(first).name
        if sounds:
            write_activity_report(
                Path(report), name, totals, counts[-1], notes, corpus.skipped, listed_in
            )
        else:
            write_timeline_report(
                Path(report), name, all_events(), corpus, totals.notes(), listed_in
            )
    wrote = [f"Wrote {path}" for path in (output, events, summary, report) if path]
    return Predicted(
        Path(output) if output else None,
        counts[0] if counts else None,
        corpus.skipped,
        lambda: shown(scores_of(range(len(corpus.sources)))),
        all_events,
        [totals.table(), *notes, *wrote],
    )
