"""Record a Python program's run for program_debugging: `python -m pipelines.tracer --help`."""

from pipelines.tracer._record import record

__all__ = ["record"]
