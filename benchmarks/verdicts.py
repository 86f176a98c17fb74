"""How often the verdict is "helped": where the labels are shuffled, and where a gain is planted."""

import argparse
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks import planted
from benchmarks.in_memory import run_in_memory
from benchmarks.planted import SMALL, WIDE, Draw, Shape
from benchmarks.recording import publish, table
from pipelines.reporting.verdict import judge


class Kind(NamedTuple):
    application: str
    data: planted.Maker
    methods: str


KINDS = {
    "Retrieval by class": Kind("ranking", planted.classes, "LDA"),
    "Retrieval of images": Kind("image_retrieval", planted.classes, "ITML"),
    "Retrieval by judgements": Kind("ranking", planted.judgements, "ITML"),
    "Classification": Kind("microarray_classification", planted.classes, "ITML"),
    "Classification of tables": Kind("table_classification", planted.classes, "LDA"),
    "Regression": Kind("kernel_regression", planted.numbers, "MLKR"),
    "Clustering": Kind("clustering", planted.classes, "ITML"),
    "Verification": Kind("face_verification", planted.people, "LDML"),
    "Tagging": Kind("photo_tagging", planted.tags, "PRCA"),
    "Domain adaptation": Kind("domain_adaptation", planted.two_domains, "AsymmetricTransform,ITML"),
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
        run = run_in_memory(
            kind.application, examples, follow_up=False, references=False, method=kind.methods, seed=seed
        )
    return judge(run.evaluation.metrics).kind == "helped"


def count_verdicts(seeds: Sequence[int]) -> str:
    rows = []
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for name, kind in KINDS.items():
            runs = [
                [pool.submit(says_helped, kind, condition, seed) for seed in seeds] for condition in CONDITIONS.values()
            ]
            rows.append([name, kind.methods.replace(",", ", "), *(sum(run.result() for run in own) for own in runs)])
            print(*rows[-1], flush=True)
    return table(["Problem", "Method", *CONDITIONS], rows)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    publish("verdicts", count_verdicts(range(40)))


if __name__ == "__main__":
    main()
