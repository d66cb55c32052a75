"""`earsight predict`."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from earsight.base.errors import Skipped
from earsight.base.periods import HOUR, Periods, parse_period
from earsight.base.progress import note
from earsight.base.summary import TextTable
from earsight.corpus.deployments import deploy, parse_zone
from earsight.corpus.inputs import Inputs, Need, as_list, open_corpus
from earsight.corpus.sites import place
from earsight.corpus.skipped import list_beside, report_skipped
from earsight.extract.extraction import extract
from earsight.inference.counts import Counts
from earsight.inference.model import load
from earsight.inference.sounds import SoundModel
from earsight.inference.thresholds import Thresholds, event_rule
from earsight.inference.totals import Totals, batches
from earsight.runs.outputs import check_outputs
from earsight.runtime.workspace import Workspace
from earsight.tables.events import Events, concatenate
from earsight.tables.read import TableLike
from earsight.tables.scores import Scores
from earsight.tables.write import write_batches


@dataclass(frozen=True, eq=False)
class Predicted:
    """What `predict` found."""

    output: Path | None
    events: Events | None
    """Set if `events`, `summary` or `report` was asked for, as is `counts`."""
    counts: Counts | None
    skipped: tuple[Skipped, ...]
    _read_scores: Callable[[], Scores] = field(repr=False)
    _summary: Sequence[TextTable | str] = field(repr=False)

    @cached_property
    def scores(self) -> Scores:
        """Every score. Those of a very large corpus are read from the cache on first use."""
        return self._read_scores()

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
        report: Write this HTML page of counts by site, day and hour.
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
    where = deploy(corpus, places, sites, zone)
    extraction = extract(corpus.sources, model.extractors, workspace)
    corpus = corpus.after(extraction)

    lengths = dict.fromkeys([period, HOUR] if report else [period] if events or summary else [])
    counts = [Counts(model.classes, about, Periods(one, where.zone)) for one in lengths]
    totals = Totals(model.classes, rule, counts)
    kept: list[Scores] = []

    def scored() -> Iterator[Scores]:
        for rows in batches(corpus.sources, len(model.classes)):
            scores: Scores = model.scores(extraction, corpus.sources[rows])
            totals.add(scores, [where.of[path] for path in scores.windows.files])
            scores = shown(scores)
            kept[:] = [scores] if totals.recordings == len(scores.windows.files) else []
            yield scores

    if output:
        write_batches(scored(), output)
    else:
        deque(scored(), maxlen=0)
    found = concatenate(totals.events, None) if counts else None
    notes = [*totals.notes(), *(where.notes if counts else ())]
    if found is not None:
        for line in about.warnings():
            note(line)
        if events:
            found.write(events)
        if summary:
            counts[0].write(summary)
    first = next((Path(path) for path in (output, events, summary, report) if path), None)
    report_skipped(corpus.skipped, first and list_beside(first))
    notes += totals.write_unfamiliar(first)
    if report and first:
        from earsight.report.activity import write_activity_report
        from earsight.report.timeline import timeline_section

        name, listed_in = Path(run).resolve().name, list_beside(first).name
        timeline = [] if sounds or found is None else timeline_section(found, corpus.sources)
        write_activity_report(
            Path(report), name, totals, notes, corpus.skipped, listed_in, timeline
        )
    wrote = [f"Wrote {path}" for path in (output, events, summary, report) if path]
    return Predicted(
        Path(output) if output else None,
        found,
        counts[0] if counts else None,
        corpus.skipped,
        lambda: kept[0] if kept else shown(model.scores(extraction, corpus.sources)),
        [totals.table(), *notes, *wrote],
    )
