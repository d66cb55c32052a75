"""Time calls through the API, one after another. `commands` runs this as a process of its own."""

import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from inspect import signature

import earsight
from benchmarks.measure import empty_cache


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def calls(given: str) -> list[float]:
    """Give each call's seconds, with no cached results."""
    found = []
    with empty_cache() as cache:
        for call in json.loads(given):
            function = getattr(earsight, call["command"].replace(" ", "_"))
            cached = {"cache": cache} if "cache" in signature(function).parameters else {}
            found.append(
                seconds_of(partial(function, *call["arguments"], **call["options"], **cached))
            )
            for name in ("results", "recordings"):
                shutil.rmtree(cache / name, ignore_errors=True)
    return found


def one_second(run: str) -> list[str]:
    """Give the milliseconds to load a model, to predict a second, and to do so again."""
    import numpy as np

    sound, models = np.random.default_rng(0).normal(0, 0.1, 48_000), []
    loading = seconds_of(lambda: models.append(earsight.load(run)))
    first, *later = (seconds_of(partial(models[0].predict, sound, 48_000)) for _ in range(101))
    return [f"{1000 * seconds:.1f}" for seconds in (loading, first, statistics.median(later))]


if __name__ == "__main__":
    print(json.dumps({"calls": calls, "one_second": one_second}[sys.argv[1]](sys.argv[2])))
