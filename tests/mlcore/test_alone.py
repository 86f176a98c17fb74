"""mlcore works with only the packages that the README names for it."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import mlcore

_USE = """
import sys

import mlcore, mlcore.evaluation
from sklearn.datasets import load_wine

X, y = load_wine(return_X_y=True)
for name in mlcore.__all__:
    getattr(mlcore, name)
for method in (mlcore.ITML(), mlcore.LMNN(), mlcore.NCA(), mlcore.ModernNCA()):
    mlcore.save(method.fit(X, y), sys.argv[1])
    index = mlcore.NeighborIndex(mlcore.load(sys.argv[1])).build(X)
    print(index.query(X[:2], 3)[0].shape)
"""


def with_requirements(names):
    found, waiting = set(), list(names)
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name not in found:
            found.add(name)
            needs = map(Requirement, metadata.requires(name) or [])
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found


def test_the_readmes_few_packages_are_enough(tmp_path):
    """Python runs without its site-packages, on a folder of links to mlcore and to those packages alone."""
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    (named,) = re.findall(r"pip install --no-deps \. && pip install (.+)", readme)
    (tmp_path / "mlcore").symlink_to(Path(mlcore.__file__).parent)
    for package in map(metadata.distribution, with_requirements(named.split())):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (tmp_path / top).symlink_to(package.locate_file(top))

    def run(code):
        command = [sys.executable, "-S", "-E", "-c", code, "model.safetensors"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    done = run(_USE)
    assert done.stdout.splitlines() == ["(2, 3)"] * 4, done.stderr
    assert "No module named 'torch'" in run("import torch").stderr
