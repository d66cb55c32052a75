"""`earsight label`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from earsight.api.scored import Scored
from earsight.base.errors import EarsightError
from earsight.base.progress import note
from earsight.base.summary import TextTable
from earsight.corpus.classes import parse_classes
from earsight.corpus.inputs import (
    Inputs,
    Listing,
    as_list,
    as_paths,
    list_inputs,
    open_corpus,
)
from earsight.corpus.sites import place
from earsight.corpus.skipped import list_beside, report_skipped
from earsight.extract.extraction import extract
from earsight.labels.passes import pass_bys
from earsight.labels.video import site_notes, video_labels
from earsight.recipes.load import DEFAULT, Overrides
from earsight.recipes.options import sounds_recipe
from earsight.runs.outputs import check_output, check_outputs
from earsight.runtime.workspace import Workspace
from earsight.tables.events import Events
from earsight.tables.read import TableLike
from earsight.tracking.tracker import prepare_tracker
from earsight.tracking.tracks import Tracks


@dataclass(frozen=True, eq=False, kw_only=True)
class Labelled(Scored):
    """Video labels as `scores`, with the vehicles' pass-bys and the tracks that both rest on."""

    passes: Events
    tracks: Tracks

    def summary(self) -> Sequence[TextTable | str]:
        counts = Counter(self.passes.label[self.passes.present].tolist())
        listed = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
        table, *wrote = super().summary()
        return [table, *([f"Pass-bys: {listed}"] if counts else []), *wrote]


def label(
    inputs: Inputs,
    *,
    output: str | Path | None = None,
    events: str | Path | None = None,
    classes: str | Sequence[str] | None = None,
    sites: TableLike | None = None,
    boxes: TableLike | Tracks | None = None,
    preview: str | Path | None = None,
    recipe: str | Path = DEFAULT,
    set: Overrides = (),
    detector: str | Path | None = None,
    device: str = "auto",
    cache: str | Path | None = None,
    ray: str | None = None,
) -> Labelled:
    """Make sound labels from the picture.

    Args:
        inputs: Recordings, folders of them, or tables with a `file` column.
        output: The scores table to write, .csv or .parquet.
        events: Also write the pass-bys: an event for each vehicle, at its closest approach.
        classes: What to label, such as `bus,car` or `traffic=car+truck,bark=dog`.
        sites: A `file,site` table, for masks and for fitting each site's scale to its sound.
        boxes: A table of boxes or tracks to use, in place of the detector's.
        preview: Also write this video, .mp4 or .webm, with boxes and label bars. It shows ten
            minutes at most, with their sound, and nobody is blurred.
    """
    path, inputs = None if output is None else Path(output), as_list(inputs)
    check_outputs([output, events], None, [*inputs, sites, boxes])
    if preview is not None and Path(preview).suffix.lower() not in (".mp4", ".webm"):
        raise EarsightError(f"cannot write {preview}: end its name with .mp4 or .webm")
    settings = sounds_recipe(recipe, set, detector=detector)
    sounds = parse_classes(settings.classes if classes is None else classes)
    workspace = Workspace.choose(cache, device, ray)
    listing = list_inputs(inputs)
    if preview is not None:
        _refuse_among_recordings(Path(preview), as_paths(inputs), listing)
    corpus, places = place(open_corpus(listing, workspace.cache, "picture"), sites)
    tracker = prepare_tracker(corpus, places, sounds, settings, workspace, boxes=boxes)
    if tracker is None:
        raise EarsightError(f"the recipe {recipe} makes no video labels: its labels.rule is none")
    extraction = extract(corpus.sources, tracker.extractors, workspace)
    corpus = corpus.after(extraction)
    tracks = tracker.tracks(extraction)
    for line in site_notes(tracks):
        note(line)
    labels = video_labels(tracks, corpus.sources, sounds, settings)
    if path:
        labels.write(path)
    passes = pass_bys(tracks, sounds, settings.labels)
    if events is not None:
        passes.write(events)
    report_skipped(corpus.skipped, path and list_beside(path))
    if preview is not None:
        from earsight.viz.preview import write_preview

        seconds = write_preview(Path(preview), labels, corpus.sources, sounds, tracks)
        total = (labels.windows.end_seconds - labels.windows.start_seconds).sum()
        note(f"Wrote {preview}, which shows {seconds:,.0f} of the {total:,.0f} s")
    return Labelled(labels, path, corpus.skipped, passes=passes, tracks=tracks)


def _refuse_among_recordings(preview: Path, inputs: Sequence[Path], listing: Listing) -> None:
    """A preview must neither replace a recording, nor be taken for one by the next command."""
    check_output(preview, listing.files if preview.exists() else ())
    for folder in inputs:
        if preview.resolve().is_relative_to(folder.resolve()):
            raise EarsightError(
                f"{preview} is inside {folder}, where it would be taken for a recording; "
                "write it elsewhere"
            )
