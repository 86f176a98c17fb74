"""What each kind of help adds to the one before it, such as names, then labels, then a learned metric."""

from collections.abc import Mapping, Sequence

from pipelines.training.intervals import Bootstrap
from pipelines.training.metrics import Rung, figure
from pipelines.training.results import HeldOutResults


def climb(results: Mapping[str, HeldOutResults], bootstrap: Bootstrap) -> list[Rung]:
    """`results` are those of the same test items, by the names of the rungs from the lowest up."""
    rungs: list[Rung] = []
    below = None
    for name, own in results.items():
        value = bootstrap.value(own.score, own.rows)
        rungs.append(
            {"name": name, "value": value["mean"], "ci95": [max(value["ci95"][0], 0), min(value["ci95"][1], 1)]}
        )
        if below is not None:
            rungs[-1]["gain"] = bootstrap.gain(own.score, below.score, own.rows)
        below = own
    return rungs


def ladder_line(rungs: Sequence[Rung], measure: str) -> str:
    steps = "; ".join(f"{rung['name']} {figure(rung['value'])}" for rung in rungs)
    return f"{measure[0].upper()}{measure[1:]}: {steps}."
