"""A session as the JSON that the page draws."""

import math
from typing import Any

import numpy as np

from earsight.base.summary import cell_text
from earsight.metrics.results import json_number
from earsight.reviewing.clips import clip_span
from earsight.reviewing.questions import CANDIDATES, TITLES, Question
from earsight.reviewing.run import RunLabels
from earsight.reviewing.session import ReviewSession
from earsight.reviewing.tally import tally_table
from earsight.tables.scores import DECISION_POINT

_AHEAD = 4


def page_state(session: ReviewSession) -> dict[str, Any]:
    """Describe the next few questions, and the progress so far."""
    table = tally_table("", session.tallies())
    rows = [[cell_text(cell) for cell in row] for row in table.rows]
    return {
        "run": session.folder.name,
        "title": TITLES[session.mode],
        "classes": session.playlist.classes,
        "answered": session.answered(),
        "questions": [_question(session, number) for number in session.upcoming(_AHEAD)],
        "audit": {"columns": table.columns, "rows": rows, "note": table.note} if rows else None,
    }


def _question(session: ReviewSession, number: int) -> dict[str, Any]:
    question, playlist = session.question(number), session.playlist
    first, last = clip_span(question, session.mode)
    how = "Every third question is" if session.mode == CANDIDATES else "This question is"
    shown = {
        "number": number,
        "column": question.column,
        "file": playlist.names[question.file],
        "site": playlist.sites.get(playlist.files[question.file], ""),
        "start": question.start_seconds,
        "end": question.end_seconds,
        "from": first,
        "reason": f"{how} drawn at random. Scores are hidden, so that they cannot sway you.",
        "windows": [],
        "tracks": {},
    }
    return shown | (_labels(session.run, question, first, last) if session.run else {})


def _labels(run: RunLabels, question: Question, first: float, last: float) -> dict[str, Any]:
    """Give the labels and scores under a clip, and say who gave the label that is asked about."""
    own, column = run.windows.rows_of(question.file), question.column
    starts, ends = run.windows.start_seconds[own], run.windows.end_seconds[own]
    shown = np.flatnonzero((ends > first) & (starts < last))
    row = own.start + int(np.abs(starts - question.start_seconds).argmin())
    label, score = float(run.labels.values[row, column]), float(run.held_out[row, column])
    labelled = "Nobody has labelled this."
    if run.human[row, column]:
        labelled = f"A person says {'yes' if label >= DECISION_POINT else 'no'}."
    elif run.tagged[question.file, column]:
        labelled = "A person says that it is somewhere in this recording."
    elif run.picked[row]:
        labelled = f"The picture {_says(label)}."
    elif not np.isnan(run.video.values[own, column]).all():
        labelled = f"The picture {_says(float(run.video.values[row, column]))}."
    tracks = {"label": run.labels.values, "classifier": run.held_out}
    return {
        "reason": f"{labelled} The classifier {_says(score)}.",
        "windows": np.c_[starts[shown], ends[shown]].tolist(),
        "tracks": {
            name: [json_number(value) for value in values[own.start + shown, column].tolist()]
            for name, values in tracks.items()
        },
    }


def _says(value: float) -> str:
    if math.isnan(value):
        return "cannot tell"
    return f"says {'yes' if value >= DECISION_POINT else 'no'} ({value:.2f})"
