from pathlib import Path

import numpy as np

from earsight.reviewing.questions import audit_questions, candidate_questions, run_questions
from earsight.reviewing.queue import best_first, shuffled
from earsight.reviewing.run import RunLabels
from earsight.tables.events import Events
from earsight.tables.scores import Scores, Windows

NONE = np.empty(0, int)


def corpus(files, classes=1, seconds=10):
    windows = Windows.tile([Path(f"/{number}") for number in range(files)], [seconds] * files)
    return Scores(windows, tuple("abc"[:classes]), np.full((len(windows), classes), 0.01))


def test_each_block_has_its_turn_and_one_loud_site_does_not_take_every_question():
    scores = corpus(40)
    worth = scores.values[:, 0]
    worth[:380], worth[[385, 395]] = 0.99, 0.6
    rows = best_first(scores.windows, worth, NONE, np.append(np.zeros(38, int), [1, 2])).rows
    assert {385, 395} < set(rows[:4]) and len(set(rows[:40] // 10)) == 40
    assert sorted(rows) == list(range(400))


def test_every_third_question_is_drawn_and_the_sites_take_turns():
    scores = corpus(10)
    site = np.append(np.zeros(9, int), 1)
    rows, drawn = best_first(scores.windows, scores.values[:, 0], np.arange(100), site)
    assert np.flatnonzero(drawn)[:4].tolist() == [2, 5, 8, 11]
    assert rows[drawn][:4].tolist() == [0, 90, 1, 91]


def test_a_run_asks_first_about_what_is_heard_but_not_labelled_and_last_about_peoples_labels():
    labels = corpus(4)
    scores, human = labels.values.copy(), labels.values > 1
    labels.values[[3, 13, 23, 33], 0] = [0.1, np.nan, 0, 0.95]
    scores[[3, 13, 23, 33], 0] = [0.9, 0.7, 0.99, 0.95]
    human[23] = True
    run = RunLabels(
        labels, labels, scores, scores, human, np.zeros((4, 1), bool), human[:, 0] & False
    )
    rows, drawn = run_questions(run, np.arange(4), [0]).queues[0]
    assert rows[~drawn][:3].tolist() == [3, 13, 33] and 23 not in rows[:30]


def test_events_are_asked_about_in_whole_windows_and_long_ones_by_their_middle():
    spans = [(2.3, 2.3), (4.5, 6.2), (10, 40), (np.nan, np.nan)]
    events = Events.of([(Path("/a"), *span, "x") for span in spans])
    for window, expected in ((1, {(2, 3), (4, 7), (22, 27)}), (10, {(0, 10), (20, 30)})):
        questions = candidate_questions(events, {0: "x"}, np.zeros(1, int), window)
        assert {questions[at][1:3] for at in range(len(questions))} == expected


def test_a_clip_is_unconfirmed_only_where_people_denied_all_of_it():
    video = corpus(1, seconds=40)
    video.values[[2, 3, 12, 22], 0] = [0.6, 0.9, 0.9, 0.9]
    reference = np.zeros((40, 1))
    reference[18], reference[20:30] = 1, np.nan
    assert audit_questions(video, [0], reference).queues[0].rows.tolist() == [3]


def test_an_audit_draws_evenly():
    rows = np.arange(0, 10_000, 2)
    order = shuffled(rows, "car", 10_000)
    assert sorted(order) == rows.tolist()
    assert np.bincount(order[:1000] // 2500).min() > 200
