import subprocess
import sys

_IMPORT = """
import importlib, pkgutil, sys
import pipelines.io

def loaded(*packages):
    return [name for name in packages if name in sys.modules]

for module in pkgutil.walk_packages(pipelines.io.__path__, "pipelines.io."):
    importlib.import_module(module.name)
print(loaded("pipelines.datasets", "pipelines.media"))
for reader in sys.argv[1:]:
    importlib.import_module(f"pipelines.media.{reader}")
print(loaded("scipy.sparse", "sklearn", "pandas", "cv2", "librosa", "torch"))
"""


def test_formats_know_nothing_of_media_and_readers_are_cheap_to_import():
    media = ("audio", "expression", "recordings", "tables", "text", "traces")
    readers = [*(f"{medium}.reading" for medium in media), "faces.pairs", "images.listing"]
    done = subprocess.run([sys.executable, "-c", _IMPORT, *readers], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["[]", "[]"]
