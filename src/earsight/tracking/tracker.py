"""A corpus's tracks: from the recipe's detector, or from a user's table of boxes."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from earsight.base.errors import EarsightError, suggest
from earsight.base.progress import note, track
from earsight.corpus.classes import SoundClasses, all_objects, check_objects
from earsight.corpus.inputs import Corpus
from earsight.corpus.sites import Places
from earsight.extract.chunks import Extractor
from earsight.extract.extraction import Extraction
from earsight.extract.level import LevelMeter
from earsight.extract.objects import ObjectExtractor, is_portrait
from earsight.extract.sources import SourceFile
from earsight.recipes.labels import EVERY_SITE, LabelSettings
from earsight.recipes.options import sounds_recipe
from earsight.recipes.sounds_recipe import SoundsRecipe
from earsight.runtime.workspace import Workspace
from earsight.tables.read import TableLike, table_name
from earsight.tracking.detected import lowest_scores, masked, track_detections
from earsight.tracking.read import match_boxes, read_tracks
from earsight.tracking.site_fit import fit_site
from earsight.tracking.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Tracker:
    """Gives a corpus's tracks, once its `extractors` have run. It has a detector or boxes."""

    settings: LabelSettings
    site: dict[Path, str]
    objects: set[str] | None
    """The classes of object to keep, or None for all."""
    meter: LevelMeter | None
    detector: ObjectExtractor | None = None
    boxes: Tracks | None = None

    @property
    def extractors(self) -> list[Extractor]:
        """What to give `extract`."""
        return [one for one in (self.detector, self.meter) if one is not None]

    def tracks(self, extraction: Extraction) -> Tracks:
        """Track each recording that has a picture, without doubtful and masked objects."""
        settings, found = self.settings, {}
        sites: dict[str, list[SourceFile]] = defaultdict(list)
        for source in track(extraction.sources, "Tracking"):
            if not any(map(extraction.has, extraction.parts(source))):
                continue
            path = source.recording.path
            masks = settings.masks_of(self.site[path])
            if self.detector and source.recording.picture_size:
                detections = self.detector.load(
                    extraction, source, lowest_scores(self.detector.classes, settings)
                )
                own = track_detections(detections, settings, self.detector.frames_per_second, masks)
            elif self.boxes is not None and path in self.boxes.recordings:
                own = self.boxes.recordings[path]
                own = own.take((own.score >= settings.min_score) & ~masked(own.xyxy, masks))
            else:
                continue
            found[path] = own if self.objects is None else own.take(own.one_of(self.objects))
            sites[self.site[path]].append(source)
        for site, sources in sites.items() if self.objects is not None else ():
            paths = [source.recording.path for source in sources]
            levels = [self.meter.load(extraction, one) for one in sources] if self.meter else []
            fit = fit_site(site, [found[path] for path in paths], levels, settings)
            found.update({path: replace(found[path], fit=fit) for path in paths})
        return Tracks(found)


def prepare_tracker(
    corpus: Corpus,
    places: Places,
    classes: SoundClasses | None,
    recipe: SoundsRecipe,
    workspace: Workspace,
    *,
    boxes: TableLike | Tracks | None = None,
    labelled: Collection[str] = (),
) -> Tracker | None:
    """Read `boxes` or prepare the detector, and check the names of objects and sites.

    Args:
        classes: The sounds whose objects are wanted, or None for every object.
        labelled: Sounds that people's labels teach, whose objects need not be known.

    Returns:
        None if the picture can teach none of the classes.
    """
    settings, site = recipe.labels, dict(zip(corpus.paths, places.sites(corpus), strict=True))
    for name in sorted(set(settings.masks) - {EVERY_SITE, *site.values()}):
        hint = suggest(name, set(site.values()))
        raise EarsightError(f"labels.masks names no known site: {name!r}; {hint}")
    recordings = [source.recording for source in corpus.sources]
    if settings.rule == "none" and boxes is not None:
        raise EarsightError("--boxes would be ignored, because labels.rule is none")
    if settings.rule == "none" or not any(one.picture_size for one in recordings):
        return None
    wanted = {name: own for name, own in (classes or {}).items() if name not in labelled}
    objects = None if classes is None else all_objects(classes) | set(settings.vehicles)
    traffic = all_objects(classes or {}) & set(settings.vehicles) and settings.rule == "audibility"
    meter = LevelMeter() if traffic and settings.check_sound else None
    if boxes is not None:
        name = "the tracks" if isinstance(boxes, Tracks) else table_name(boxes)
        given = (
            _matched(boxes, corpus)
            if isinstance(boxes, Tracks)
            else Tracks(read_tracks(boxes, recordings))
        )
        _check_boxed(wanted, name, given.classes)
        _check_settings(settings, name, given.classes)
        return Tracker(settings, site, objects, meter, boxes=given)
    detector = ObjectExtractor.prepare(
        recipe.detector,
        workspace,
        motion=settings.rule == "audibility",
        portrait=any(map(is_portrait, recordings)),
    )
    check_objects(wanted, recipe.detector.model, detector.classes)
    _check_settings(settings, recipe.detector.model, detector.classes)
    if classes and not any(set(own) <= set(detector.classes) for own in classes.values()):
        return None
    return Tracker(settings, site, objects, meter, detector)


def _matched(tracks: Tracks, corpus: Corpus) -> Tracks:
    paths = corpus.paths
    index = match_boxes("the tracks", list(tracks.recordings), paths).tolist()
    own = zip(index, tracks.recordings.values(), strict=True)
    return Tracks({paths[at]: one for at, one in own if at >= 0})


def _check_boxed(classes: SoundClasses, table: str, boxed: Collection[str]) -> None:
    """A table without an object does not tell whether its maker looked for one."""
    missing = sorted(all_objects(classes) - set(boxed))
    unknown = [name for name, objects in classes.items() if set(objects) & set(missing)]
    if missing and len(unknown) == len(classes):
        hint = suggest(missing[0], boxed) if boxed else "it has no boxes"
        raise EarsightError(f"{table} has no {missing[0]!r}; {hint}")
    if missing:
        note(f"{table} has no {' or '.join(missing)}, so these are unknown: {', '.join(unknown)}")


def _check_settings(settings: LabelSettings, source: str, known: Collection[str]) -> None:
    """Refuse a misspelt object. The default recipe's own may be missing from any detector."""
    names = {*known, *sounds_recipe("default", ()).labels.vehicles}
    for key in ("vehicles", "silent_when_parked", "loudness", "vote_weights"):
        for name in sorted(set(getattr(settings, key)) - names):
            raise EarsightError(f"labels.{key}: {source} knows no {name!r}; {suggest(name, names)}")
