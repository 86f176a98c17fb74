"""The text of --help. Luigi's own lists each flag twice, after its own flags."""

import inspect
import shutil
import textwrap

from pipelines.workflow.base import Task
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask

_INDENT = 22
_LUIGIS = {
    "--workers": "How many tasks run at once. They share the cores. Default: 1.",
    "--scheduler-host": "A luigid to run under, with --scheduler-port. Default: Luigi's local scheduler.",
    "--help-all": "Lists all of Luigi's flags.",
}


def usage(root: type[Task], task: type[Task]) -> str:
    """Describe `task`, which is the application's root task or Predict."""
    flags = {name: _explained(flag) for name, flag in task.get_params()}
    application = root.__module__.rpartition(".")[2]
    command = f"luigi --module {root.__module__}"
    if task is Predict:
        # A flag that serves only some applications begins with their names.
        scopes = {name: text.partition(": ")[0].split(", ") for name, text in flags.items()}
        narrow = {
            name for name, scope in scopes.items() if all(word.isidentifier() and word.islower() for word in scope)
        }
        own = {name: flags[name].partition(": ")[2] for name in narrow if application in scopes[name]}
        groups = {
            "Flags": {name: text for name, text in flags.items() if name not in narrow},
            f"For {application}": {name: own[name][0].upper() + own[name][1:] for name in sorted(own)},
        }
        head = f"usage: {command} Predict --model MODEL --items ITEMS [flags]"
    elif not issubclass(task, PipelineTask):
        groups, head = {"Flags": flags}, f"usage: {command} [flags]"
    else:
        shared = dict(PipelineTask.get_params())
        # The flags of the class itself come before those that it inherits.
        names = sorted(flags, key=lambda name: name not in vars(task))
        groups = {
            f"Flags of {application}": {name: flags[name] for name in names if name not in shared},
            "Flags of every application": {name: text for name, text in flags.items() if name in shared},
        }
        head = f"usage: {command} [flags]\n       {command} Predict --help"
    width = min(max(shutil.get_terminal_size().columns, 60), 120)
    lines = [head, "", textwrap.fill(inspect.getdoc(task) or "", width)]
    for title, group in (groups | {"Luigi's flags": _LUIGIS}).items():
        lines += ["", f"{title}:"] * bool(group)
        for name, text in group.items():
            flag = f"  --{name.lstrip('-').replace('_', '-')} ".ljust(_INDENT)
            lines.append(
                textwrap.fill(text, width, initial_indent=flag, subsequent_indent=" " * _INDENT, break_on_hyphens=False)
            )
    return "\n".join(lines)


def _explained(flag: object) -> str:
    default = getattr(flag, "default_text", "")
    return (getattr(flag, "description", "") or "").replace("%%", "%") + f" Default: {default}." * bool(default)
