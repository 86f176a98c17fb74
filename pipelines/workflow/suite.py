"""All the applications, each in a process of its own, so that not even a crash reaches the others."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pipelines._errors import InputError, PipelineError
from pipelines.io.atomic import write_atomically
from pipelines.io.sources import Sources
from pipelines.options import parsers
from pipelines.options.flags import spelled
from pipelines.reporting.page import render_index
from pipelines.training.metrics import Metrics
from pipelines.training.verdict import judge
from pipelines.workflow.base import TextParameter
from pipelines.workflow.cluster import CLUSTER_HELP
from pipelines.workflow.publishing import REPORT_MARK
from pipelines.workflow.receipts import ReceiptTask
from pipelines.workflow.registry import APPLICATIONS, find_application
from pipelines.workflow.terminal import ERROR_PREFIX

_MOST_AT_ONCE = 4  # each may take a gigabyte
# These start first, so that none of them is left running alone at the end.
_SLOWEST = ("photo_tagging", "kernel_regression", "table_classification", "activity_recognition")


class SuiteTask(ReceiptTask):
    applications = TextParameter("Which applications to run, separated by commas. Default: all.")
    out = TextParameter("Where index.html and a folder for each application go.", "reports")
    features = TextParameter("auto, or classic, which downloads nothing.", "auto")
    seed = TextParameter("Seeds the splits and the methods.", "0")
    cache_dir = TextParameter("Where finished steps are kept. Default: the user's cache folder.")
    cluster = TextParameter(CLUSTER_HELP)

    @property
    def destination(self) -> Path:
        return parsers.absolute(self.out)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(parsers.names("--applications", self.applications.lower()) or APPLICATIONS))

    def work(self, sources: Sources) -> None:
        headings = [find_application(name).heading for name in self.names]
        parsers.choice("auto", "classic")("--features", self.features)
        parsers.whole(0, 2**32 - 1)("--seed", self.seed)
        index = self.destination / "index.html"
        if index.exists() and not (index.is_file() and REPORT_MARK in index.read_bytes()[:1000]):
            raise InputError(f"{index} was not written by this program and would be lost. Choose another --out.")
        cores = _available_cores()
        at_once = self.n_workers
        if at_once == 1 and not self.cluster:
            at_once = min(cores, _MOST_AT_ONCE, len(headings))
        pool = ThreadPoolExecutor(at_once)
        try:
            in_order = sorted(self.names, key=lambda name: name not in _SLOWEST)
            runs = {name: pool.submit(self._run_one, name, max(cores // at_once, 1)) for name in in_order}
            found = [runs[name].result() for name in self.names]
        finally:
            pool.shutdown(cancel_futures=True)
        write_atomically(index, render_index(list(zip(headings, found, strict=True))).encode(errors="replace"))
        print(f"Index: {index}", flush=True)
        failed = [name for name, own in zip(self.names, found, strict=True) if isinstance(own, str)]
        if failed:
            raise PipelineError(
                f"{len(failed)} of {len(found)} applications failed: {', '.join(failed)}. {index} says why."
            )
        sources.watch(index, *(self.destination / name for name in self.names))

    def _run_one(self, name: str, threads: int) -> Metrics | str:
        """Return its metrics, or why it failed."""
        passed = {
            "out": self.destination / name,
            **{flag: getattr(self, flag) for flag in ("features", "seed", "cache_dir", "cluster")},
        }
        command = [
            sys.executable,
            "-m",
            f"pipelines.{name}",
            *(f"{spelled(flag)}={value}" for flag, value in passed.items()),
        ]
        shares = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", env=os.environ | shares, check=False
        )
        if done.returncode == 0:
            metrics = json.loads((self.destination / name / "metrics.json").read_bytes())
            print(f"{name}:", *judge(metrics).opening, flush=True)
            return metrics
        told = [line.removeprefix(ERROR_PREFIX) for line in done.stderr.splitlines() if line.startswith(ERROR_PREFIX)]
        reason = told[0] if told else f"It ended with status {done.returncode}. Run pipelines.{name} alone to see why."
        print(f"{name} failed: {reason}", file=sys.stderr, flush=True)
        return reason


def _available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores
