"""What `train sounds` was given, kept in its run so that `--add` can give it again."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from earsight.base.errors import EarsightError
from earsight.corpus.examples import split_span
from earsight.recipes.load import DEFAULT, recipe_names
from earsight.runs.folder import open_run
from earsight.runs.manifest import MANIFEST
from earsight.tables.events import concatenate
from earsight.tables.names import names_from
from earsight.tables.read import TableLike, read_columns, read_events, table_path
from earsight.tables.subset import parse_subset

_LISTS = ("inputs", "examples", "background", "sites")
"""More of these are added to the run's own."""
_TABLES = ("labels", "boxes")
_NAMES_OR_PATHS = ("recipe", "detector", "sound_encoder")
_IN_MEMORY = ""


@dataclass(frozen=True)
class SoundsOptions:
    """The arguments of `train_sounds` that decide the run. A table may be a path or in memory."""

    inputs: list[Any] = field(default_factory=list)
    examples: list[Any] = field(default_factory=list)
    background: list[Any] = field(default_factory=list)
    sites: list[Any] = field(default_factory=list)
    labels: Any = None
    boxes: Any = None
    classes: str | None = None
    recipe: str = DEFAULT
    set: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    detector: str | None = None
    sound_encoder: str | None = None
    report_sound: bool = False
    watch: str | None = None

    @property
    def sources(self) -> list[Any]:
        """Every recording, folder and table that is named."""
        return [
            *self.inputs,
            *self.examples,
            *self.background,
            *self.sites,
            self.labels,
            self.boxes,
        ]

    @property
    def sites_table(self) -> TableLike | None:
        """The tables of sites, as one."""
        if len(self.sites) < 2:
            return self.sites[0] if self.sites else None
        tables = [read_events(table) for table in self.sites]
        if tables[-1].site is None:
            read_columns(self.sites[-1], ["site"])  # fails, naming the nearest column
        return concatenate(tables, tables[-1].source)

    def record(self, run: Path) -> dict[str, Any]:
        """Give JSON values, with paths that start at the run's folder, as its tables' do."""

        def named(one: object) -> str:
            path = table_path(one)
            return names_from([Path(os.path.abspath(path))], run)[0] if path else _IN_MEMORY  # noqa: PTH100

        values: dict[str, Any] = dict(vars(self))
        values |= {name: [*map(named, getattr(self, name))] for name in _LISTS}
        values |= {name: named(values[name]) for name in _TABLES if values[name] is not None}
        local = [name for name in _NAMES_OR_PATHS if _is_path(name, values[name])]
        values |= {name: named(values[name]) for name in local} | {"local": local}
        return dict(TypeAdapter(dict[str, Any]).dump_python(values, mode="json"))

    def added_to(self, run: Path) -> "SoundsOptions":
        """Put these after the run's own. An option that is left at its default keeps the run's."""
        old, default = _recorded(run), SoundsOptions()
        values: dict[str, Any] = {
            name: _joined(getattr(old, name), getattr(self, name)) for name in _LISTS
        }
        for name in _TABLES:
            had, given = getattr(old, name), getattr(self, name)
            if had and given is not None and len(_joined([had], [given])) > 1:
                raise EarsightError(
                    f"{run} was trained with --{name} {had}; put the new rows in that table, "
                    "or train without --add"
                )
            values[name] = had if given is None else given
        for name in ("classes", "seed", "report_sound", "watch", *_NAMES_OR_PATHS):
            if getattr(self, name) != getattr(default, name):
                values[name] = getattr(self, name)
        merged = replace(old, set=old.set | self.set, **values)
        for name in (*_LISTS, *_TABLES):
            _check_found(run, name, values[name] if name in _LISTS else [values[name]], old)
        return merged


def _is_path(option: str, value: str | None) -> bool:
    if value is None or (option == "recipe" and value in recipe_names("sounds")):
        return False
    return Path(value).exists()


def _recorded(run: Path) -> SoundsOptions:
    opened = open_run(run)
    manifest = opened.manifest
    if manifest.job != "sounds":
        raise EarsightError(f"{run} is not a run of `train sounds`, so nothing can be added to it")
    if "options" not in manifest.details:
        raise EarsightError(
            f"{run} was trained by a release that did not record its inputs and options; "
            "train it once without --add, giving them all, and --add will work from then on"
        )

    def located(name: str) -> str:
        return name and os.path.normpath(opened.folder / name)

    try:
        values = dict(manifest.details["options"])
        values |= {name: [*map(located, values[name])] for name in _LISTS}
        values |= {name: located(values[name]) for name in (*_TABLES, *values.pop("local"))}
        return TypeAdapter(SoundsOptions).validate_python(values)
    except (ValidationError, LookupError, TypeError, ValueError):
        raise EarsightError(f"{run / MANIFEST} is damaged at details.options") from None


def _joined(old: Iterable[Any], new: Iterable[Any]) -> list[Any]:
    """Join two lists without repeating a path."""
    distinct: dict[object, Any] = {}
    for one in (*old, *new):
        distinct.setdefault(os.path.realpath(path) if (path := table_path(one)) else id(one), one)
    return list(distinct.values())


def _check_found(run: Path, option: str, values: Iterable[Any], old: SoundsOptions) -> None:
    """Refuse to train on less than the run had."""
    had = getattr(old, option)
    for value in values:
        if not isinstance(value, str) or value not in (had if isinstance(had, list) else [had]):
            continue
        if value == _IN_MEMORY:
            raise EarsightError(
                f"{run} was given its {option} in memory, so they are not recorded; "
                "train without --add"
            )
        if not parse_subset(split_span(Path(value))[0])[0].exists():
            raise EarsightError(
                f"{run} was trained on {value}, which is gone; put it back, or train without --add"
            )
