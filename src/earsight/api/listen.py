"""`earsight listen`."""

import math
from collections import deque
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC
from pathlib import Path

from earsight.base.errors import EarsightError
from earsight.base.interrupts import uninterrupted
from earsight.base.periods import Periods, parse_period
from earsight.base.progress import meters, note
from earsight.corpus.deployments import Deployment, parse_zone
from earsight.inference.counts import Counts
from earsight.inference.listener import Line, Listener
from earsight.inference.model import load
from earsight.inference.sounds import SoundModel
from earsight.inference.thresholds import Thresholds, event_rule
from earsight.media.live import Gap, read_live, source_name
from earsight.runs.outputs import check_outputs


def listen(
    run: str | Path,
    source: str,
    *,
    scores: bool = False,
    events: str | Path | None = None,
    summary: str | Path | None = None,
    site: str = "live",
    every: str = "1h",
    timezone: str | None = None,
    full_scale_db: float = 0,
    threshold: Thresholds = (),
    precision: float | None = None,
    min_seconds: float = 0,
    max_gap: float = 0,
) -> Generator[Line, None, None]:
    """Classify live sound, and give a line of JSON for each event as it ends. No sound is stored.

    Args:
        run: A sounds run. One from `--recipe small` suits a small computer.
        source: `-` for standard input, `mic`, `mic:DEVICE`, or an RTSP or HTTP address.
        scores: Also give every window's scores.
        events: Append each event to this CSV table.
        summary: Keep counts by period in this CSV table.
        site: The name of this place in the tables.
        timezone: The zone in which times are written, such as Europe/Berlin. By default UTC.
        full_scale_db: The sound pressure level that reads 0 dBFS, to give levels in dB SPL.
    """
    check_outputs([events, summary], None, [])
    periods = Periods(parse_period(every), parse_zone(timezone) or UTC)
    if not isinstance(model := load(run), SoundModel):
        raise EarsightError(f"{run} is a scenes run, and `listen` takes a sounds run")
    # OpenVINO would add 70 MB to a process that runs for weeks on a small computer.
    graphs = (replace(one, network=replace(one.network, light=True)) for one in model.extractors)
    model = replace(model, extractors=tuple(graphs))
    if not site.strip() or not site.isprintable() or not math.isfinite(full_scale_db):
        raise EarsightError("--site must be a name on one line, and --full-scale-db a number")
    rule, about = event_rule(model, threshold, precision, min_seconds, max_gap)
    counts = Counts(model.classes, about, periods)
    where = Deployment(site, full_scale_db=full_scale_db)
    listener = Listener(model, rule, counts, where, scores=scores)
    sound = read_live(source, max(graph.sample_rate for graph in model.extractors))
    for line in about.warnings():
        note(line)

    def lines() -> Generator[Line, None, None]:
        with closing(sound), meters(model.classes) as show, ExitStack() as files:
            listener.append_to(events, summary, files)
            ready, dropped, stop = deque[Line](), False, None
            try:
                for item in sound:
                    with uninterrupted():
                        if isinstance(item, Gap):
                            if not dropped:
                                note(f"{source_name(source)} {item.reason}; the gap is unheard")
                            ready += listener.miss(item.seconds)
                        else:
                            ready += listener.hear(item)
                    dropped = isinstance(item, Gap)
                    if listener.latest is not None:
                        show(listener.latest.values[-1].tolist())
                    while ready:
                        yield ready.popleft()
            except (KeyboardInterrupt, EarsightError) as error:
                stop = error
            finally:  # However it ends, the open events and the last seconds reach the tables.
                with uninterrupted():
                    ready += listener.end()
            yield from ready
            if stop:
                raise stop

    return lines()
