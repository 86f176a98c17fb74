"""One Luigi workflow per application of metric learning: files in, a model and an honest report out."""

from pipelines import samples
from pipelines._api import Result, load, run
from pipelines._errors import InputError, PipelineError, SkippedItemWarning

__all__ = ["InputError", "PipelineError", "Result", "SkippedItemWarning", "load", "run", "samples"]
