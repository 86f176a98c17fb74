import pytest

from pipelines.io.takeout import find_takeout, read_takeout

LONG = "A rather long name that a phone has given to it"


@pytest.mark.parametrize(
    ("photo", "sidecar"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(1).jpg", "a(1).jpg.json"),
        ("a(2).jpg", "a.jpg.supplemental-metadata(2).json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("a-edited(1).jpg", "a.jpg(1).json"),
        ("PXL_20240101_123456789.MP.jpg", "PXL_20240101_123456789.MP.jpg.supplemental-met.json"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json"),
    ],
)
def test_a_photo_finds_its_sidecar_and_no_other_photo_does(tmp_path, photo, sidecar):
    (tmp_path / sidecar).touch()
    assert find_takeout(tmp_path / photo) == tmp_path / sidecar
    assert find_takeout(tmp_path / "a(7).jpg") is None
    assert find_takeout(tmp_path / f"{'b' * 250}.jpg") is None


@pytest.mark.parametrize(
    "content", ["[]", '{"people": "x", "photoTakenTime": 3}', '{"people": [1], "photoTakenTime": {"timestamp": "0"}}']
)
def test_other_json_gives_nothing(tmp_path, content):
    (tmp_path / "a.json").write_text(content)
    assert read_takeout(tmp_path / "a.json") == ([], None)
