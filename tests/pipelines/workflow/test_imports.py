"""Applications are cheap to import, nothing else depends on one, and no import leads back to itself."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pipelines
from pipelines.workflow.registry import APPLICATIONS

MODULES = [f"pipelines.{name}" for name in APPLICATIONS]
SLOW_TO_IMPORT = ["sklearn", "numba", "scipy.sparse", "pandas", "matplotlib", "cv2", "torch"]
_IMPORT_EACH = f"""
import importlib, sys

for module in {MODULES}:
    importlib.import_module(module)
    print(module, *(name for name in {SLOW_TO_IMPORT} if name in sys.modules))
"""


def test_importing_an_application_loads_no_slow_library():
    done = subprocess.run([sys.executable, "-c", _IMPORT_EACH], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == MODULES


def imported_names(path):
    """Wherever the statement stands, as inside a function."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_by_module():
    root = Path(pipelines.__file__).parent
    names = {path: ".".join(path.relative_to(root.parent).with_suffix("").parts) for path in root.rglob("*.py")}
    paths = {name.removesuffix(".__init__"): path for path, name in names.items()}
    return {name: set(imported_names(path)) & paths.keys() - {name} for name, path in paths.items()}


def application_of(module):
    return next((name for name in MODULES if f"{module}.".startswith(f"{name}.")), None)


def test_only_its_own_modules_import_an_application():
    imports = [(module, name) for module, names in imports_by_module().items() for name in names]
    assert ("pipelines.ranking", "pipelines.workflow.declaring") in imports
    assert [
        (module, name) for module, name in imports if application_of(name) not in (None, application_of(module))
    ] == []


def test_there_is_no_cycle_of_imports():
    """`from package import module` depends on the module alone."""
    graph = {
        module: {name for name in names if not any(other.startswith(f"{name}.") for other in names)}
        for module, names in imports_by_module().items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)
