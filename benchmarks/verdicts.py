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
from benchmarks.recording import publish, published_rows, table
from pipelines.reporting.verdict import judge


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
        run = run_in_memory(
            kind.application, examples, follow_up=False, references=False, method=kind.methods, seed=seed
        )
    return judge(run.evaluation.metrics).kind == "helped"


def count_verdicts(kind: Kind, seeds: Sequence[int]) -> list[str]:
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        runs = [
            [pool.submit(says_helped, kind, condition, seed) for seed in seeds] for condition in CONDITIONS.values()
        ]
        counts = [sum(run.result() for run in own) for own in runs]
    return [kind.title, kind.methods.replace(",", ", "), *map(str, counts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", metavar="problem", help=f"of {', '.join(KINDS)}; default: all")
    for name in parser.parse_args().problems or KINDS:
        rows = published_rows("verdicts") | {KINDS[name].title: count_verdicts(KINDS[name], range(40))}
        in_order = [rows[kind.title] for kind in KINDS.values() if kind.title in rows]
        publish("verdicts", table(["Problem", "Method", *CONDITIONS], in_order))


if __name__ == "__main__":
    main()
