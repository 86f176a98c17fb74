"""mlcore works with only the packages that the README names for it."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_USE = """
import sys

for name in sys.argv[2:]:
    sys.modules.setdefault(name, None)  # so that importing it fails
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
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    (named,) = re.findall(r"pip install --no-deps \. && pip install (.+)", readme)
    installed = with_requirements(named.split()) | {"mlcore-pipelines"}
    owners = metadata.packages_distributions()
    absent = [module for module, own in owners.items() if not installed & set(map(canonicalize_name, own))]
    assert {"torch", "luigi", "pandas", "onnx", "matplotlib"} <= set(absent)
    done = subprocess.run(
        [sys.executable, "-c", _USE, tmp_path / "model.safetensors", *absent], capture_output=True, text=True
    )
    assert done.stdout.splitlines() == ["(2, 3)"] * 4, done.stderr
