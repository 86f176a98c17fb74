"""The choice among the ways of finding and describing faces, and where their networks' files are."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines._errors import InputError
from pipelines.datasets.features import Recipe
from pipelines.encoders import hub
from pipelines.encoders.hub import Unavailable
from pipelines.encoders.images.backbones import IMAGE_COMPANIONS
from pipelines.encoders.images.recipes import choose_image_recipe
from pipelines.encoders.weights import find_weights
from pipelines.io.keys import content_key, file_digest

if TYPE_CHECKING:
    from pipelines.encoders.faces.networks import FaceNetwork, YuNet

CLASSIC: Recipe = {"medium": "face", "name": "classic", "version": 1}
DEFAULT_NETWORK = "opencv/face_recognition_sface"
_YUNET, _SFACE = "face_detection_yunet_2023mar.onnx", "face_recognition_sface_2021dec.onnx"
_REPOSITORIES = {_YUNET: "opencv/face_detection_yunet", _SFACE: DEFAULT_NETWORK}
_DLIB_PACKAGE = "face_recognition_models"  # which holds the files of dlib's network
_BY_NAME = {DEFAULT_NETWORK: "sface", _DLIB_PACKAGE: "dlib"}
_FILES = {
    "sface": (_YUNET, _SFACE),
    "dlib": ("shape_predictor_5_face_landmarks.dat", "dlib_face_recognition_resnet_model_v1.dat"),
}


def choose_face_recipe(features: str, backbone: str, pixels: str) -> Recipe:
    """Settle `--features`, `--backbone` and `--pixels`. The default is SFace, or else dlib's network if installed."""
    if features == "classic":
        return choose_image_recipe(features, backbone) | CLASSIC
    name = backbone or _network_at_hand()
    network = _network_in(name)
    if not network:
        return _general_recipe(backbone, pixels)
    files = _locate(network, name)
    place = name if name in _BY_NAME else str(files[0].parent)
    return CLASSIC | {"name": "pretrained", "network": network, "backbone": place, "revision": _revision(files)}


def _network_at_hand() -> str:
    """Classic features never stand in for a network, as they would give people each other's names."""
    try:
        _locate("sface", DEFAULT_NETWORK)
    except Unavailable as error:
        if not (find_spec("dlib") and find_spec(_DLIB_PACKAGE)):
            raise Unavailable(
                f"No face network is at hand. {error} Put {' and '.join(_FILES['sface'])} into a folder, and name it "
                f"with --backbone. Or install the dlib extra, and do the same with {' and '.join(_FILES['dlib'])} from "
                "https://github.com/davisking/dlib-models. --features classic needs no network, but is much worse."
            ) from None
        print(f"Using dlib's face network. {error}", file=sys.stderr)
        return _DLIB_PACKAGE
    return DEFAULT_NETWORK


def build_network(recipe: Recipe) -> "FaceNetwork":
    """Load exactly the network that the recipe names, as another would not match a model's gallery."""
    from pipelines.encoders.faces.networks import Dlib, SFace

    name = recipe["backbone"]
    files = _locate(recipe["network"], name)
    if _revision(files) != recipe["revision"]:
        raise InputError(f"The backbone {name} is not the revision that the model was built on.")
    try:
        return {"sface": SFace, "dlib": Dlib}[recipe["network"]](*files)
    except InputError:
        raise
    except Exception as error:  # each library has error types of its own
        raise _damaged(files, error) from error


def build_aligner(recipe: Recipe, size: tuple[int, int]) -> "YuNet":
    """Load the detector that aligns faces for an ONNX model, which takes pictures of that size."""
    from pipelines.encoders.faces.networks import YuNet

    path = _yunet_for(recipe["backbone"])
    if file_digest(path) != recipe["aligner"]:
        raise InputError(f"{path} is not the revision that the model was built on.")
    try:
        return YuNet(path, size)
    except Exception as error:
        raise _damaged([path], error) from error


def _general_recipe(backbone: str, pixels: str) -> Recipe:
    """Return the recipe of any image network. One in an ONNX file is taken for a face model."""
    weights = find_weights(backbone, IMAGE_COMPANIONS)
    recipe: Recipe = {"medium": "face", "name": "pretrained", "version": 1, **weights.recipe, "pixels": pixels}
    if not backbone.lower().endswith(".onnx"):
        return recipe
    if pixels == "auto":
        recipe["pixels"] = "bytes" if Path(backbone).name == _SFACE else "signed"
    try:
        recipe["aligner"] = file_digest(_yunet_for(backbone))
    except InputError as error:
        print(f"Faces are only levelled, not aligned. {error} Put {_YUNET} beside your model.", file=sys.stderr)
    return recipe


def _network_in(backbone: str) -> str:
    """Return the face network that a hub name or a folder stands for, if any."""
    if backbone in _BY_NAME:
        return _BY_NAME[backbone]
    folder = Path(backbone).expanduser()
    if not folder.is_dir() or (folder / hub.CONFIG).is_file():
        return ""
    return max(_FILES, key=lambda network: sum((folder / name).is_file() for name in _FILES[network]))


def _locate(network: str, backbone: str) -> list[Path]:
    if backbone == DEFAULT_NETWORK:
        return [hub.one_file(_REPOSITORIES[name], name) for name in _FILES["sface"]]
    package = find_spec(backbone) if backbone == _DLIB_PACKAGE else None
    folder = Path(str(package.origin)).with_name("models") if package else Path(backbone).expanduser().absolute()
    if not folder.is_dir():
        raise InputError(f"The backbone {backbone} does not exist. If it has moved, say where with --backbone.")
    lacking = [name for name in _FILES[network] if not (folder / name).is_file()]
    if len(lacking) == 1:
        raise InputError(f"The backbone {backbone} lacks {lacking[0]}.")
    if lacking:
        choices = [" and ".join(names) for names in (*_FILES.values(), (hub.CONFIG, hub.WEIGHTS))]
        raise InputError(f"The backbone {backbone} needs {'; or '.join(choices)}. Unpack any that end in .bz2.")
    return [folder / name for name in _FILES[network]]


def _yunet_for(model: str) -> Path:
    beside = Path(model).expanduser().with_name(_YUNET)
    return beside if beside.is_file() else hub.one_file(_REPOSITORIES[_YUNET], _YUNET)


def _revision(files: Sequence[Path]) -> str:
    return content_key(list(map(file_digest, files)))


def _damaged(files: Sequence[Path], error: Exception) -> InputError:
    cause = " ".join(str(error).split())[-200:]
    return InputError(f"{' or '.join(map(str, files))} is damaged, or is another model: {cause}")
