"""Networks that were trained on faces, each with the detector and the alignment that it expects."""

import threading
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np
from PIL import Image

from pipelines._errors import InputError
from pipelines.encoders.faces.finding import Detection, Finder

_SIDE = 112
# Where ArcFace, and the many models that follow it, have the eyes, the nose and the corners of the mouth.
_TEMPLATE = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)
_LEAST_CONFIDENCE = 0.8
_LARGEST_FACE = 300  # pixels; YuNet was trained on none larger
_DOUBLED_UP_TO = 800  # pixels a side; dlib's detector finds no face under 80


class FaceNetwork(Finder):
    threshold: ClassVar[float]  # the distance under which its makers call two faces one person's

    @abstractmethod
    def describe(self, face: Image.Image) -> np.ndarray:
        """Return a vector that is to be compared by Euclidean distance."""


class YuNet(Finder):
    """Finds faces with five landmarks, and moves those onto the template."""

    def __init__(self, path: Path, size: tuple[int, int] = (_SIDE, _SIDE)) -> None:
        self._detector = cv2.FaceDetectorYN.create(str(path), "", (_SIDE, _SIDE), _LEAST_CONFIDENCE)
        self._size = size
        self._lock = threading.Lock()  # the detector remembers its input's size

    def detect(self, picture: Image.Image) -> list[Detection]:
        """A large picture is also searched at a smaller scale, for the faces that fill it."""
        shrunk = min(picture.size) > 1.5 * _LARGEST_FACE
        scales = [1.0, _LARGEST_FACE / min(picture.size)] if shrunk else [1.0]
        return [detection for scale in scales for detection in self._detect_at(picture, scale)]

    def _detect_at(self, picture: Image.Image, scale: float) -> list[Detection]:
        scaled = picture.resize((round(scale * picture.width), round(scale * picture.height)))
        with self._lock:
            self._detector.setInputSize(scaled.size)
            _, rows = self._detector.detect(_as_bgr(scaled))
        if rows is None:
            return []
        return [Detection(row[:2] / scale, row[2:4] / scale, row[14], row[4:14].reshape(5, 2) / scale) for row in rows]

    def cut(self, picture: Image.Image, detection: Detection) -> Image.Image:
        picture, landmarks = _reduced(picture, detection)
        moving = similarity_transform(landmarks, _TEMPLATE * self._size / _SIDE)
        return Image.fromarray(cv2.warpAffine(np.asarray(picture), moving, self._size))


class SFace(YuNet, FaceNetwork):
    threshold = 1.128  # between unit vectors; a cosine of 0.363

    def __init__(self, detector: Path, recogniser: Path) -> None:
        super().__init__(detector)
        self._recogniser = cv2.FaceRecognizerSF.create(str(recogniser), "")

    def cut(self, picture: Image.Image, detection: Detection) -> Image.Image:
        picture, landmarks = _reduced(picture, detection)
        row = np.concatenate([np.zeros(4), landmarks.ravel(), [1]]).astype(np.float32)  # the box plays no part
        return Image.fromarray(self._recogniser.alignCrop(np.asarray(picture), row))

    def describe(self, face: Image.Image) -> np.ndarray:
        vector = self._recogniser.feature(_as_bgr(face)).ravel()
        return vector / np.linalg.norm(vector)


class Dlib(FaceNetwork):
    """With dlib's own detector, whose boxes are the ones that its landmarks were trained on."""

    threshold = 0.6

    def __init__(self, landmarks: Path, recogniser: Path) -> None:
        try:
            import dlib
        except ImportError:
            raise InputError('dlib\'s models need the dlib extra: pip install ".[dlib]".') from None
        self._detector = dlib.get_frontal_face_detector()
        self._landmarks = dlib.shape_predictor(str(landmarks))
        self._recogniser = dlib.face_recognition_model_v1(str(recogniser))
        self._lock = threading.Lock()

    def detect(self, picture: Image.Image) -> list[Detection]:
        with self._lock:
            boxes, scores, _ = self._detector.run(np.array(picture), int(max(picture.size) <= _DOUBLED_UP_TO))
        return [
            Detection(np.array([box.left(), box.top()]), np.array([box.width(), box.height()]), score)
            for box, score in zip(boxes, scores, strict=True)
        ]

    def cut(self, picture: Image.Image, detection: Detection) -> Image.Image:
        import dlib

        pixels = np.array(picture)
        box = dlib.rectangle(*detection.corner.tolist(), *(detection.corner + detection.size - 1).tolist())
        return Image.fromarray(dlib.get_face_chip(pixels, self._landmarks(pixels, box)))

    def describe(self, face: Image.Image) -> np.ndarray:
        return np.array(self._recogniser.compute_face_descriptor(np.array(face)))


def similarity_transform(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the (2, 3) matrix of the rotation, scaling and shift that takes points nearest to their targets."""
    source, target = points @ [1, 1j], targets @ [1, 1j]
    centred = source - source.mean()
    factor = np.vdot(centred, target) / np.vdot(centred, centred)
    shift = target.mean() - factor * source.mean()
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def _reduced(picture: Image.Image, detection: Detection) -> tuple[Image.Image, np.ndarray]:
    """Shrink a large face's picture and landmarks, since warping alone would skip most of its pixels."""
    has_landmarks = len(detection.landmarks) > 0
    landmarks = detection.landmarks if has_landmarks else detection.corner + _TEMPLATE * detection.size / _SIDE
    factor = max(int(detection.size[0] / _SIDE), 1)
    return picture.reduce(factor), (landmarks + 0.5) / factor - 0.5


def _as_bgr(picture: Image.Image) -> np.ndarray:
    return cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2BGR)
