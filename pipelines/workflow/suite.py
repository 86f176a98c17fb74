"""All the applications, each in a process of its own, so that not even a crash reaches the others."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import luigi

from pipelines._errors import InputError, PipelineError
from pipelines.io.atomic import write_atomically
from pipelines.reporting.page import render_index
from pipelines.reporting.verdict import judge
from pipelines.study.settings import parse_choice, parse_list, parse_path, parse_whole
from pipelines.workflow.application import APPLICATIONS, find_application
from pipelines.workflow.base import ERROR_PREFIX, Command, Flag
from pipelines.workflow.publishing import REPORT_MARK

_MOST_AT_ONCE = 4  # each may take a gigabyte


class SuiteTask(Command):
    workers: int | None = None

    applications = Flag("Which applications to run, separated by commas. Default: all.")
    out = Flag("Where index.html and a folder for each application go.", "reports")
    features = Flag("auto, or classic, which downloads nothing.", "auto")
    seed = Flag("Seeds the splits and the methods.", "0")
    cache_dir = Flag("Where finished steps are kept. Default: the user's cache folder.")
    cluster = Flag("Run the heavy steps on Dask workers: local starts some here, tcp://host:port joins a scheduler.")

    _done = False

    @property
    def destination(self) -> Path:
        return Path(parse_path(self.out))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(parse_list(self.applications.lower()) or APPLICATIONS))

    def complete(self) -> bool:
        return self._done  # each application knows whether it has anything to do

    def run(self) -> None:
        applications, index = list(map(find_application, self.names)), self.destination / "index.html"
        parse_choice("--features", self.features, ("auto", "classic"))
        parse_whole("--seed", self.seed, 0, 2**32 - 1)
        if index.exists() and not (index.is_file() and REPORT_MARK in index.read_bytes()[:1000]):
            raise InputError(f"{index} was not written by this program and would be lost. Choose another --out.")
        cores, asked = _available_cores(), self.workers or luigi.interface.core().workers
        at_once = asked if asked > 1 else 1 if self.cluster else min(cores, _MOST_AT_ONCE, len(applications))
        pool = ThreadPoolExecutor(at_once)
        try:
            found = list(pool.map(lambda name: self._run_one(name, max(cores // at_once, 1)), self.names))
        finally:
            pool.shutdown(cancel_futures=True)
        write_atomically(index, render_index(list(zip(applications, found, strict=True))).encode(errors="replace"))
        print(f"Index: {index}", flush=True)
        if failed := [name for name, own in zip(self.names, found, strict=True) if isinstance(own, str)]:
            raise PipelineError(
                f"{len(failed)} of {len(found)} applications failed: {', '.join(failed)}. {index} says why."
            )
        self._done = True

    def _run_one(self, name: str, threads: int) -> dict[str, Any] | str:
        """Return its metrics, or why it failed."""
        passed = {
            "out": self.destination / name,
            **{flag: getattr(self, flag) for flag in ("features", "seed", "cache_dir", "cluster")},
        }
        command = [
            sys.executable,
            "-m",
            f"pipelines.{name}",
            *(f"--{flag.replace('_', '-')}={value}" for flag, value in passed.items()),
        ]
        shares = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", env=os.environ | shares, check=False
        )
        if done.returncode == 0:
            metrics = json.loads((self.destination / name / "metrics.json").read_bytes())
            print(f"{name}: {judge(metrics).first_sentence}", flush=True)
            return metrics
        told = [line.removeprefix(ERROR_PREFIX) for line in done.stderr.splitlines() if line.startswith(ERROR_PREFIX)]
        reason = told[0] if told else f"It ended with status {done.returncode}. Run pipelines.{name} alone to see why."
        print(f"{name} failed: {reason}", file=sys.stderr, flush=True)
        return reason


def _available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores
