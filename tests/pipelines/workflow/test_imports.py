"""Applications are cheap to import, and nothing else in the package depends on one."""

import ast
import subprocess
import sys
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


def test_no_module_imports_an_application():
    imports = [(path, name) for path in Path(pipelines.__file__).parent.rglob("*.py") for name in imported_names(path)]
    assert "pipelines.workflow.declaring" in {name for _, name in imports}
    assert [(path, name) for path, name in imports if name in MODULES] == []
