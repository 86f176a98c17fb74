"""Rebuild samples/program_debugging: traced runs of the standard library's parsers on generated, faulty inputs.

python data/build_program_debugging.py 2>/dev/null

Each input is a random valid file with one faulty line. The counts depend on Python's version; the sample is 3.11's.
"""

import gzip
import json
import os
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from pipelines.tracer import record

RUNS_A_CAUSE = 40
LOADER = """import configparser, re, sys, tomllib

def load(path):
    text = open(path).read()
    if path.endswith(".toml"):
        return tomllib.loads(text)
    if path.endswith(".ini"):
        parser = configparser.ConfigParser()
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser}
    return [re.compile(line) for line in text.splitlines()]

load(sys.argv[1])
"""
WORDS = "host port name path retry cache level mode user limit queue token depth zone owner label width"

# A cause is the kind of file, and the ways of writing its faulty line. {k} and {w} are words, {n} a number.
CAUSES = {
    "toml: unquoted string": ("toml", "{k} = x{w}", "{k} = [x{w}, x{k}]", "{k} = /srv/{w}"),
    "toml: Python's None in a table": ("toml", "{k} = {{ {w} = None }}", "{k} = {{ a = {n}, {w} = None }}"),
    "toml: doubled comma in an array": ("toml", "{k} = [{n},, {n}]", '{k} = ["{w}", "{k}",, "a"]'),
    "toml: unit after a number": ("toml", "{k} = {n}ms", "{k} = {n}.5 GB", "{k} = {n}%"),
    "toml: unescaped quote": ("toml", '{k} = "the "{w}" one"', '{k} = "{n}" wide"'),
    "toml: time without seconds": ("toml", "{k} = 2021-03-14 09:30", "{k} = 2020-11-02T17:45"),
    "toml: semicolon after a value": ("toml", "{k} = true;", "{k} = [{n}, {n}];", "{k} = '{w}';"),
    "toml: Windows path": ("toml", '{k} = "C:\\Program Files\\{w}"', '{k} = "..\\Data\\{w}"'),
    "ini: key without a value": ("ini", "{k}", "skip-{w}"),
    "ini: comment in C's style": ("ini", "// {w} {k}", "/* {w} */"),
    "ini: lone percent sign": ("ini", "{k} = {n}%", "{k} = %Y-%m-%d"),
    "ini: unknown reference": ("ini", "{k} = %({w}_dir)s/log", "{k} = a %(x{w})s"),
    "regex: shell wildcard": ("re", "*.{w}", "{w}|*.{k}"),
    "regex: unescaped plus": ("re", "+{n} {w}", "(+{n})?{w}", "{w}=(+|-){n}"),
    "regex: unescaped parenthesis": ("re", "{w}(", "{k}(\\d+, [a-z]+"),
    "regex: Windows path": ("re", "C:\\Program Files\\{w}", "{w}\\Logs\\{k}"),
}
VALID = {
    "toml": (
        "{k} = {n}",
        "{k} = {n}.25",
        '{k} = "{w}"',
        "{k} = '{w}'",
        "{k} = false",
        "{k} = [{n}, {n}, {n}]",
        '{k} = ["{w}", "a\\tb"]',
        "{k} = {{ {w} = {n} }}",
        "{k} = 2022-05-17",
        "[{k}]",
        "# {w}",
    ),
    "ini": ("{k} = {n}", "{k}: {w}", "{k} = {w}\n    {k}", "{k} = {n}%%", "[{k}]", "; {w}", ""),
    "re": (
        "{w}\\d+",
        "^{w}$",
        "[a-z]{{2,{n}0}}{k}",
        "({w}|{k})+",
        "(?:{w})?\\.{k}",
        "(?P<{k}>\\w*)",
        "{w}\\s*=\\s*{n}",
    ),
}


def faulty_file(cause: str, choose: Callable[..., str], length: int, place: float) -> str:
    kind, *faults = CAUSES[cause]
    forms = [choose(VALID[kind]) for _ in range(length)]
    forms.insert(int(place * (length + 1)), choose(faults))
    words = WORDS.split()
    lines = [
        form.format(k=f"{choose(words)}{i}", w=choose(words), n=choose(range(1, 900))) for i, form in enumerate(forms)
    ]
    return "[main]\n" * (kind == "ini") + "\n".join(lines) + "\n"


def main() -> None:
    draw, causes, runs = random.Random(0), list(CAUSES) * RUNS_A_CAUSE, []
    draw.shuffle(causes)
    os.environ["PYTHONHASHSEED"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        (loader := Path(folder, "load.py")).write_text(LOADER)
        for number, cause in enumerate(causes):
            path = Path(folder, f"input.{CAUSES[cause][0]}")
            path.write_text(faulty_file(cause, draw.choice, draw.randint(0, 40), draw.random()))
            run = record([str(loader), str(path)], label=cause, name=f"run-{number:03}")
            if not run["exit_status"]:
                raise RuntimeError(f"{cause} did not make the program fail.")
            runs.append(json.dumps(run) + "\n")
    (sample := Path(__file__).parent / "samples" / "program_debugging").mkdir(exist_ok=True)
    (sample / "runs.jsonl.gz").write_bytes(gzip.compress("".join(runs).encode(), mtime=0))


if __name__ == "__main__":
    main()
