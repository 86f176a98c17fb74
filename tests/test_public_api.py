import inspect
import json
import re

import pytest

from pipelines.workflow.base import Task
from tests.public_api import RECORD, arguments, breaks, public_objects, surface


def test_nothing_public_disappears_and_all_of_it_is_recorded():
    recorded = json.loads(RECORD.read_text())
    assert list(breaks(recorded, surface())) == []
    assert surface() == recorded, "Record what is new: python -m tests.public_api"


@pytest.mark.parametrize(
    "changed", [{}, {"f": "b= a *c="}, {"f": "a b="}, {"f": "a b *c="}, {"f": "a b= *c= *d"}, {"f": "a *b= *c="}]
)
def test_each_kind_of_break_is_seen(changed):
    assert list(breaks({"f": "a b= *c="}, changed))
    assert not list(breaks({"f": "a b= *c="}, {"f": "a b= e= *c= *d=", "g": ""}))


def test_every_public_name_has_a_docstring_that_lists_its_parameters():
    lacking = []
    for name, value in public_objects():
        text = inspect.getdoc(value) or ""
        listed = " ".join(re.findall(r"^\S.*", text.partition("Parameters\n----------")[2], re.MULTILINE))
        is_task = inspect.isclass(value) and issubclass(value, Task)
        # A short method's sentence may explain its arguments, as the shared `fit` does for all.
        is_method = not inspect.isclass(value) and "." in getattr(value, "__qualname__", "")
        wanted = [] if is_task or is_method else [one.strip("*=") for one in arguments(value)]
        lacking += [name] * (not text) + [f"{name}: {one}" for one in wanted if not re.search(rf"\b{one}\b", listed)]
    assert lacking == []
