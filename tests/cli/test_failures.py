"""Whole processes: killed, interrupted, out of disk, side by side, and off the network."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs signals and fork"),
    pytest.mark.slow,
]

# Runs the command once per line of input, in a fork, so that PyTorch is imported only once.
# A line is a count and a pattern: the fork is killed just before that rename to such a name.
FORKING = """
import os, re, signal, sys
import earsight.api.train_sounds, torch._dynamo
from earsight.cli.main import run
def kill_at_the_point(event, arguments):
    if event == "os.rename" and re.search(pattern, str(arguments[1])):
        seen.append(arguments[1])
        if len(seen) >= int(count):
            os.kill(os.getpid(), signal.SIGKILL)
for line in sys.stdin:
    (count, pattern), seen = line.split(), []
    if (child := os.fork()) == 0:
        os.dup2(2, 1)
        sys.addaudithook(kill_at_the_point)
        os._exit(run(sys.argv[1:]))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""

KILL_POINTS = {
    "opening the recordings": (2, "/cache/recordings/"),
    "storing the first result": (1, "/cache/results/"),
    "among the results": (7, "/cache/results/"),
    "writing the run": (1, r"/\.draft-\w+/held_out.csv$"),
    "with the run complete, and not yet moved": (1, r"/run/\.incoming$"),
    "among the moves": (1, "/run/model.onnx$"),
    "finishing those moves": (1, "/run/run.json$"),
}

WATCHFUL = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("NETWORK", event, arguments, flush=True)
        raise OSError("no network")
sys.addaudithook(watch)
from earsight.cli.main import run
status = run(sys.argv[1:])
heavy = {"torch", "transformers", "sklearn", "matplotlib", "openvino_telemetry"}
print("IMPORTED", *sorted(name for name in heavy if sys.modules.get(name)))
sys.exit(status)
"""


@pytest.fixture
def cache(street_run, cache_folder, tmp_path):
    """A cache with the models prepared, and no results."""
    folder = tmp_path / "cache"
    folder.mkdir()
    for name in ("models", "compiled"):
        (folder / name).symlink_to(cache_folder / name)
    return folder


def start(*arguments, program=("-m", "earsight"), **options):
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE) | options
    return subprocess.Popen([sys.executable, *program, *map(str, arguments)], text=True, **pipes)


def entries(cache):
    return {path: path.stat().st_ino for path in cache.glob("results/*/[!.]*")}


def test_killed_at_every_stage_training_ends_as_if_never_stopped(
    street, street_run, cache, tmp_path
):
    run = tmp_path / "run"
    arguments = ["train", "sounds", street, "-o", run, "--cache", cache]
    arguments += ["--classes", "motorcycle,meow=cat", "--sites", street / "truth.csv"]
    options = {"program": ("-c", FORKING), "stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with start(*arguments, **options) as server:

        def train(count, pattern):
            print(count, pattern, file=server.stdin, flush=True)
            return int(server.stdout.readline())

        done = {}
        for stage, point in KILL_POINTS.items():
            assert train(*point) == -signal.SIGKILL, f"it was never {stage}"
            assert entries(cache).items() >= done.items(), "a finished chunk was done again"
            done = entries(cache)
        assert train(1, "^$") == 0
        server.stdin.close()
    assert (run / "model.onnx").read_bytes() == (street_run.output / "model.onnx").read_bytes()
    ours, theirs = (
        [line.partition(",")[2] for line in (folder / "held_out.csv").read_text().splitlines()]
        for folder in (run, street_run.output)
    )
    assert ours == theirs


def test_ctrl_c_stops_the_work_and_keeps_earlier_output(street, cache, tmp_path):
    output = tmp_path / "labels.csv"
    output.write_text("earlier")
    process = start(
        *("label", street, "-o", output, "--cache", cache),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not entries(cache) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate()
    assert process.returncode == 130
    assert errors.startswith("error: interrupted") and errors.count("\n") == 1
    assert len(entries(cache)) < 12
    assert output.read_text() == "earlier"


def test_a_full_disk_is_one_line_and_keeps_earlier_output(street, cache, tmp_path):
    import resource

    output = tmp_path / "embeddings.parquet"
    output.write_text("earlier")
    process = start(
        *("embed", street, "-o", output, "--cache", cache),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    _, errors = process.communicate()
    assert (process.returncode, errors) == (1, f"error: cannot write {output}: File too large\n")
    assert output.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", output.name]


def test_two_processes_share_one_cache(street, street_run, cache, tmp_path):
    clips = sorted(street.glob("*.mp4"))[:4]
    outputs = [tmp_path / "a.csv", tmp_path / "b.csv", tmp_path / "alone.csv"]
    caches = [["--cache", cache], ["--cache", cache], []]
    processes = [
        start("label", *clips, "--classes", "motorcycle", "-o", output, *where)
        for output, where in zip(outputs, caches, strict=True)
    ]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [
        ("", 0)
    ] * 3
    assert len({output.read_text() for output in outputs}) == 1


def test_damaged_models_in_the_cache_are_made_again(street, street_run, cache_folder, tmp_path):
    clip, cache = street / "street1-1.mp4", tmp_path / "cache"
    for card in cache_folder.glob("models/*/card.json"):
        if "openai/whisper-tiny" in card.read_text():
            shutil.copytree(card.parent, cache / "models" / card.parent.name)
    outputs = []
    for _ in range(2):
        output = tmp_path / "embeddings.parquet"
        assert start("embed", clip, "-o", output, "--cache", cache).wait() == 0
        outputs.append(output.read_bytes())
        shutil.rmtree(cache / "results")
        for path in [*cache.glob("models/*/model.onnx"), *cache.glob("compiled/*.blob")]:
            with path.open("r+b") as file:
                file.seek(path.stat().st_size // 2)
                file.write(b"\x7f" * 4096)
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("command", ["label", "embed", "predict", "train sounds"])
def test_prepared_commands_use_no_network_and_no_heavy_library(
    street, street_run, cache, tmp_path, command
):
    clips = sorted(street.glob("*.mp4"))[:2]
    arguments = {
        "label": [*clips, "-o", tmp_path / "a.csv"],
        "embed": [*clips, "-o", tmp_path / "a.parquet"],
        "predict": [street_run.output, *clips, "-o", tmp_path / "a.csv"],
        "train sounds": [*clips, "-o", tmp_path / "run", "--classes", "motorcycle"],
    }[command]
    options = ["--cache", cache, *(() if command == "predict" else ("--device", "cpu"))]
    process = start(*command.split(), *arguments, *options, program=("-c", WATCHFUL))
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    assert "NETWORK" not in printed
    imported = "IMPORTED matplotlib torch" if command == "train sounds" else "IMPORTED"
    assert printed.splitlines()[-1] == imported


def test_telemetry_is_off_whatever_the_environment_says():
    switches = {"HF_HUB_DISABLE_TELEMETRY": "0", "RAY_USAGE_STATS_ENABLED": "1"}
    code = """
import earsight, os, sys, openvino, huggingface_hub.constants as hub
print(sys.modules["openvino_telemetry"], hub.HF_HUB_DISABLE_TELEMETRY)
print(os.environ["ORT_DISABLE_TELEMETRY"], os.environ["RAY_USAGE_STATS_ENABLED"])
"""
    printed, _ = start(program=("-c", code), env=os.environ | switches).communicate()
    assert printed.split() == ["None", "True", "1", "0"]
