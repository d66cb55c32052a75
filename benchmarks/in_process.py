"""Time Earsight through its API, with models loaded. `speed` runs this as a process of its own."""

import json
import shutil
import statistics
import sys
import time

import earsight
from benchmarks.measure import empty_cache


def time_calls(calls: list[dict], rounds: int) -> dict[str, float]:
    """Make the calls in each round, with an empty cache. The first round only loads the models."""
    seconds, cpu_seconds = [], []
    with empty_cache() as cache:
        for _ in range(rounds + 1):
            start, cpu_start = time.perf_counter(), time.process_time()
            for call in calls:
                function = getattr(earsight, call["command"].replace(" ", "_"))
                function(*call["arguments"], **call["options"], cache=cache)
            seconds.append(time.perf_counter() - start)
            cpu_seconds.append(time.process_time() - cpu_start)
            for name in ("results", "recordings"):
                shutil.rmtree(cache / name, ignore_errors=True)
    return {"seconds": statistics.median(seconds[1:]), "cpu": statistics.median(cpu_seconds[1:])}


def time_decoding(inputs: str) -> dict[str, float]:
    """Decode and scale the frames that `label` wants, and do nothing with them."""
    from earsight.corpus.inputs import open_corpus
    from earsight.extract.objects import ObjectExtractor
    from earsight.media.read import read_blocks
    from earsight.recipes.options import sounds_recipe
    from earsight.runtime.workspace import Workspace

    workspace = Workspace.choose(device="cpu")
    corpus = open_corpus(inputs, workspace.cache, "picture")
    detector = ObjectExtractor.prepare(
        sounds_recipe("default", ()).detector, workspace, motion=True, portrait=False
    )
    start = time.process_time()
    for source in corpus.sources:
        for _ in read_blocks(source.recording, frames=detector.requests(source.recording)):
            pass
    return {"cpu": time.process_time() - start}


if __name__ == "__main__":
    job = {"calls": time_calls, "decoding": time_decoding}[sys.argv[1]]
    print(json.dumps(job(*json.loads(sys.argv[2]))))
