"""How often the verdict is "helped": where the labels are shuffled, and where a gain is planted."""

import argparse
import multiprocessing
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks import planted
from benchmarks.noise import NOISES, Noise
from benchmarks.planted import SMALL, WIDE, Draw, Shape
from benchmarks.recording import publish, publish_row, table
from pipelines.training.reading import read_examples
from pipelines.training.steps import compare_methods
from pipelines.training.verdict import judge
from pipelines.workflow.registry import find_application


class Kind(NamedTuple):
    title: str
    application: str
    data: planted.Maker
    methods: str


KINDS = {
    "classes": Kind("Retrieval by class", "ranking", planted.classes, "LDA"),
    "images": Kind("Retrieval of images", "image_retrieval", planted.classes, "ITML"),
    "judgements": Kind("Retrieval by judgements", "ranking", planted.judgements, "ITML"),
    "classification": Kind("Classification", "microarray_classification", planted.classes, "ITML"),
    "tables": Kind("Classification of tables", "table_classification", planted.classes, "LDA"),
    "regression": Kind("Regression", "kernel_regression", planted.numbers, "MLKR"),
    "clustering": Kind("Clustering", "clustering", planted.classes, "ITML"),
    "verification": Kind("Verification", "face_verification", planted.people, "LDML"),
    "tagging": Kind("Tagging", "photo_tagging", planted.tags, "PRCA"),
    "domains": Kind("Domain adaptation", "domain_adaptation", planted.two_domains, "AsymmetricTransform,ITML"),
}


class Condition(NamedTuple):
    shape: Shape
    shuffled: bool
    copied: bool = False


CONDITIONS = {
    "Shuffled, small": Condition(SMALL, shuffled=True),
    "Shuffled, small, copies": Condition(SMALL, shuffled=True, copied=True),
    "Shuffled, wide": Condition(WIDE, shuffled=True),
    "Shuffled, wide, copies": Condition(WIDE, shuffled=True, copied=True),
    "Planted, small": Condition(SMALL, shuffled=False),
    "Planted, wide": Condition(WIDE, shuffled=False),
}


def says_helped(kind: Kind, condition: Condition, seed: int) -> bool:
    examples = kind.data(Draw(seed, *condition))
    with threadpool_limits(1):  # the seeds run side by side
        plan = find_application(kind.application).with_flags(method=kind.methods, seed=seed)
        run = compare_methods(plan, examples, follow_up=False, references=False)
    return judge(run.evaluation.metrics).kind == "helped"


def count_verdicts(kind: Kind, seeds: Sequence[int]) -> list[str]:
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        runs = [
            [pool.submit(says_helped, kind, condition, seed) for seed in seeds] for condition in CONDITIONS.values()
        ]
        counts = [sum(run.result() for run in own) for own in runs]
    return [kind.title, kind.methods.replace(",", ", "), *map(str, counts)]


def judge_noise(noise: Noise, seed: int) -> tuple[bool, float, float]:
    """Return whether the verdict is "helped", the saved model's figure, and the trivial answer's."""
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        data = noise.write(seed, Path(folder))
        plan = find_application(noise.application).with_flags(data=data, method=noise.method, seed=seed)
        run = compare_methods(plan, read_examples(plan), follow_up=False, references=False)
    metrics = run.evaluation.metrics
    return judge(metrics).kind == "helped", metrics["job"]["value"], metrics["job"]["trivial_value"]


def count_noise_verdicts(noise: Noise, seeds: Sequence[int]) -> list[str]:
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        helped, values, trivial_values = zip(*pool.map(partial(judge_noise, noise), seeds), strict=True)
    return [noise.title, noise.method, str(sum(helped)), f"{mean(values):.2f}", f"{mean(trivial_values):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", metavar="problem", help=f"of {', '.join(KINDS)}, noise; default: all")
    for name in parser.parse_args().problems or [*KINDS, "noise"]:
        if name == "noise":
            columns = ["Data", "Method", "Helped", "The saved model's mean figure", "The trivial answer's"]
            publish("noise", table(columns, [count_noise_verdicts(noise, range(40)) for noise in NOISES]))
            continue
        publish_row("verdicts", ["Problem", "Method", *CONDITIONS], count_verdicts(KINDS[name], range(40)))


if __name__ == "__main__":
    main()
