"""The text of --help. Luigi's own lists each flag twice, after its own flags."""

import inspect
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from pipelines.options.flags import Flag, spelled
from pipelines.options.settings import Settings
from pipelines.workflow.base import NamedTask
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask

_INDENT = 22
_LUIGIS = {
    "workers": "How many tasks run at once. They share the cores. Default: 1.",
    "scheduler_host": "A luigid to run under, with --scheduler-port. Default: Luigi's local scheduler.",
    "help_all": "Lists all of Luigi's flags.",
}


def usage(root: type[NamedTask], others: Sequence[type[NamedTask]], module: str, task: type[NamedTask]) -> str:
    """Describe `task`, which is the module's root task or one of its others."""
    command = f"luigi --module {module}"
    if not issubclass(root, PipelineTask):
        return _page(f"usage: {command} [flags]", root, {"Flags": _parameters(root)})
    name = root.application.name
    if task is Predict:
        shared = _without(_parameters(Predict), Predict.application_flags)
        groups = {"Flags": shared, f"For {name}": _declared(root.application.predict_flags())}
        return _page(f"usage: {command} Predict --model MODEL --items ITEMS [flags]", Predict, groups)
    if task is not root:
        return _page(f"usage: {command} {task.__name__} [flags]", task, {"Flags": _parameters(task)})
    flags = _parameters(root)
    order = ["data", "out", *Settings().flags(), "cluster"]
    shared = {flag: flags[flag] for flag in order if flag in flags}
    groups = {f"Flags of {name}": _without(flags, shared), "Flags of every application": shared}
    forms = [f"usage: {command} [flags]", *(f"       {command} {one.__name__} --help" for one in others)]
    return _page("\n".join(forms), root, groups)


def _page(head: str, task: type[NamedTask], groups: Mapping[str, Mapping[str, str]]) -> str:
    width = min(max(shutil.get_terminal_size().columns, 60), 120)
    lines = [head, "", textwrap.fill(inspect.getdoc(task) or "", width)]
    for title, flags in {**groups, "Luigi's flags": _LUIGIS}.items():
        if flags:
            lines += ["", f"{title}:"]
        for name, text in flags.items():
            first, later = f"  {spelled(name)} ".ljust(_INDENT), " " * _INDENT
            lines.append(
                textwrap.fill(text, width, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)
            )
    return "\n".join(lines)


def _parameters(task: type[NamedTask]) -> dict[str, str]:
    return {name: _explained(parameter.help, parameter.default_text) for name, parameter in task.flags().items()}


def _declared(flags: Mapping[str, Flag]) -> dict[str, str]:
    return {name: _explained(flag.help, flag.default) for name, flag in flags.items()}


def _explained(text: str, default: str | None) -> str:
    return f"{text} Default: {default}." if default else text


def _without(flags: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    return {name: text for name, text in flags.items() if name not in set(names)}
