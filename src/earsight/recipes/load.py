"""Read a recipe: a named or given TOML file, over the one that it extends, under `--set`."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from earsight.base.errors import EarsightError, suggest
from earsight.recipes.settings import Settings

Job = Literal["sounds", "scenes"]
Overrides = Mapping[str, object] | Iterable[str]
"""Dotted keys with their values, or `key=value` texts."""
S = TypeVar("S", bound=Settings)

DEFAULT = "default"
_OPEN_TABLES = ("loudness", "vote_weights", "masks")
"""Their keys are the user's own, so `{}` clears them. Any other table is a group of settings."""


def recipe_names(job: Job) -> list[str]:
    """List the built-in recipes."""
    return sorted(path.stem for path in (Path(__file__).parent / job).glob("*.toml"))


def load_recipe(
    schema: type[S], job: Job, recipe: str | Path = DEFAULT, overrides: Overrides = ()
) -> S:
    """Load and validate a recipe. A file extends `default` unless its `extends` names another."""
    values = _read(job, recipe, Path(), ())
    for key, value in parse_overrides(overrides).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merge(values, value)
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise EarsightError(f"recipe {recipe}: {_explain(schema, error)}") from None


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    """Read `key=value` texts. A value is TOML, or else plain text, so names need no quotes."""
    if isinstance(overrides, Mapping):
        return dict(overrides)
    parsed = {}
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise EarsightError(f"--set {text!r} must have the form key=value")
        try:
            parsed[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            parsed[key] = value
    return parsed


def _read(job: Job, recipe: str | Path, folder: Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    built_in = Path(__file__).parent / job
    if str(recipe) in recipe_names(job):
        path = built_in / f"{recipe}.toml"
    elif Path(recipe).suffix.lower() == ".toml":
        path = folder / recipe
    else:
        hint = suggest(str(recipe), recipe_names(job))
        raise EarsightError(f"there is no recipe {str(recipe)!r} for {job}; {hint}")
    if path.resolve() in seen:
        raise EarsightError(f"{path} extends itself")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise EarsightError(f"cannot read the recipe {path}: {error.strerror}") from None
    except ValueError as error:
        raise EarsightError(f"{path} is not valid UTF-8 TOML: {error}") from None
    if path == built_in / f"{DEFAULT}.toml":
        return values
    parent = str(values.pop("extends", DEFAULT))
    return dict(_merge(_read(job, parent, path.parent, (*seen, path.resolve())), values))


def _merge(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    old, new = (str(part.get("model")).partition("@")[0] for part in (base, base | changes))
    if new != old:
        # These belong to one network, and mean something else or nothing in another.
        own = ("layers", "output", "peaks", "sample_rate", "size", "weights")
        base = {key: base[key] for key in base if key not in own}
    base = {key: base[key] for key in base if key not in _OPEN_TABLES or changes.get(key) != {}}
    return base | {key: _merge(base.get(key), value) for key, value in changes.items()}


def _explain(schema: type[BaseModel], error: ValidationError) -> str:
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        wanted = re.sub(r"\.\d+\b", "", key)
        return f"there is no setting {key!r}; {suggest(wanted, _keys(schema))}"
    cause = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], dict):
        return f"{key}: {cause}" if key else cause
    return f"{key} = {problem['input']!r}: {cause[0].lower()}{cause[1:]}"


def _keys(annotation: Any, prefix: str = "") -> set[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {
            key
            for name, field in annotation.model_fields.items()
            for key in {prefix + name} | _keys(field.annotation, f"{prefix}{name}.")
        }
    return {key for inner in get_args(annotation) for key in _keys(inner, prefix)}
