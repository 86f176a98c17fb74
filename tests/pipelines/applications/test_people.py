"""From an unsorted library to names in its sidecars. The group photos are sample faces pasted side by side."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image, ImageOps

import pipelines
from pipelines import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.face_verification import WriteTags
from pipelines.face_verification.library import is_sorted_by_person
from pipelines.labels.photos.regions import Area, Frame, add_region, face_regions
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import KeywordLists
from pipelines.model.space import Space
from pipelines.problems.people.learning import Likeness, learn
from pipelines.problems.people.linkage import Ties
from pipelines.training.candidates import Candidate
from pipelines.workflow.registry import find_application
from tests import media
from tests.photos import packet, snapshot
from tests.serving import Client

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not on the PATH")
SAMPLE = find_application("face_verification").sample
# The people in each photo, from the left.
PHOTOS = {"a.jpg": (1, 2), "b.jpg": (2, 1), "2019/c.jpg": (1, 3), "2019/d.jpg": (3, 2), "e.jpg": (4,)}


def paste(path, *people, pose=1):
    """Each face lies in a strip of 200 pixels."""
    photo = Image.new("RGB", (400, 200), (70, 70, 70))
    for place, person in enumerate(people):
        photo.paste(Image.open(SAMPLE / f"s{person}/{pose}.jpg"), (50 + 200 * place, 30))
    path.parent.mkdir(parents=True, exist_ok=True)
    photo.save(path, quality=95)


@pytest.fixture(scope="module")
def _first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for pose, (name, people) in enumerate(PHOTOS.items(), start=1):
        paste(folder / "photos" / name, *people, pose=pose)
    Image.effect_noise((300, 200), 30).save(folder / "photos/no one.jpg")
    pipelines.run("face_verification", data=folder / "photos", out=folder / "out")
    return folder


class Library:
    def __init__(self, folder):
        self.data, self.out, self._corrections = folder / "photos", folder / "out", folder / "names.csv"

    def run(self, **flags):
        return pipelines.run("face_verification", data=self.data, out=self.out, **flags)

    def faces(self, listed=None):
        listed = pd.read_csv(self.out / "review/faces.csv") if listed is None else pd.DataFrame(listed)
        people = [PHOTOS.get(row.item, (0, 0))[row.x > 200] for row in listed.itertuples()]
        return listed.assign(person=people, name=listed["name"].fillna(""))

    def face(self, item, person):
        (number,) = self.faces().query("item == @item and person == @person")["face"]
        return {"item": item, "face": number}

    def corrections(self, *rows):
        rows = [self.face(item, person) | {"label": label, "decision": word} for item, person, label, word in rows]
        pd.DataFrame(rows).to_csv(self._corrections, index=False)
        return self._corrections

    def regions(self, item):
        return sorted(region.name for region in face_regions(self.packet(item)))

    def packet(self, item):
        return Packet((self.data / f"{item}.xmp").read_bytes())


@pytest.fixture
def library(_first_run, tmp_path):
    return Library(shutil.copytree(_first_run, tmp_path, dirs_exist_ok=True))


def names(faces):
    return faces.groupby("person")["name"].agg(set).to_dict()


def test_an_unsorted_folder_is_grouped_by_the_network_at_hand(library):
    faces, metrics = library.faces(), json.loads((library.out / "metrics.json").read_bytes())
    assert list(faces.columns[:8]) == ["item", "face", "x", "y", "width", "height", "group", "name"]
    assert faces.groupby("person")["group"].nunique().to_dict() == {1: 1, 2: 1, 3: 1, 4: 0}
    assert (faces["group"].nunique(), len(faces)) == (3, 9)
    assert (metrics["features"]["network"], metrics["skipped"], metrics["counts"]["without_faces"]) == ("dlib", [], 1)
    assert pipelines.load(library.out).predict(library.data / "a.jpg")["prediction"].tolist() == ["unknown"] * 2


def test_one_name_serves_a_group_and_a_rerun_keeps_the_numbers_and_offers_new_faces(library):
    before = library.faces()
    for pose in range(6, 10):
        paste(library.data / f"0 new{pose}.jpg", 3, pose=pose)
    result = library.run(
        corrections=library.corrections(("a.jpg", 1, "Ann", "accept"), ("2019/c.jpg", 3, "Cy", "accept"))
    )
    after = library.faces()
    assert names(after) == {0: {"Cy"}, 1: {"Ann"}, 2: {""}, 3: {"Cy"}, 4: {""}}
    assert after.query("person > 0")["group"].fillna(0).tolist() == before["group"].fillna(0).tolist()

    model = pipelines.load(result.model)
    assert sorted(model.predict(library.data / "b.jpg")["prediction"]) == ["Ann", "unknown"]
    points = model._contents.predictor.gallery.points.copy()
    model.remove("Ann").save(library.out / "model")
    stored = b"".join(path.read_bytes() for path in (library.out / "model").iterdir())
    assert b'"Ann"' not in stored and [point.tobytes() in stored for point in points].count(True) == 1
    model = pipelines.load(result.model)
    assert (model.tags, set(model.predict(library.data / "b.jpg")["prediction"])) == (["Cy"], {"unknown"})
    ann = model.embed(library.data / "b.jpg", as_queries=True)[library.face("b.jpg", 1)["face"] - 1]
    assert (
        np.linalg.norm(model._contents.others.points - ann, axis=1).min() > 0.45
    )  # nor her faces that were only offered


def test_the_review_names_merges_takes_out_and_sets_aside(library):
    client = Client(library.out)

    def answer(action, *faces, **more):
        client.call("faces", {"action": action, "faces": [library.face(*face) for face in faces], **more})
        return library.faces(client.ask("faces"))

    assert library.faces(client.ask("faces")).to_csv() == library.faces().to_csv()
    assert names(answer("name", ("a.jpg", 1), name="Ann"))[1] == {"Ann"}
    assert names(answer("out", ("b.jpg", 1)))[1] == {"Ann", ""}
    merged = answer("same", ("e.jpg", 4), others=[library.face("2019/c.jpg", 3)]).set_index("item")
    assert merged["group"]["e.jpg"] in merged["group"]["2019/c.jpg"].tolist()
    assert answer("out", ("b.jpg", 2)).query("person == 2")["group"].isna().tolist().count(True) == 1
    assert answer("stranger", ("a.jpg", 2)).query("person == 2 and item == 'a.jpg'")["group"].isna().all()
    live = answer("not a face", ("2019/d.jpg", 3))
    assert len(live) == 8
    client.refit()
    assert client.served.current().model.tags == ["Ann"]
    assert client.get("/api/media", params=library.face("a.jpg", 1)).content.startswith(b"\xff\xd8")
    assert client.post("/api/faces", json={"action": "out", "faces": [{"item": "e.jpg", "face": 2}]}).status_code == 404

    library.run()
    assert library.faces()["name"].tolist() == live["name"].tolist()
    assert library.faces()["group"].isna().tolist() == live["group"].isna().tolist()
    assert client.call("write-tags", dry_run=False)["changes"] == [
        {"file": "a.jpg.xmp", "added": ["Ann"], "removed": []}
    ]
    for _ in range(6):
        client.call("undo")
    assert len(client.ask("faces")) == 9 and client.decisions() == []


def test_questions_are_about_groups_that_a_strict_distance_has_split(library):
    library.run(group_distance=0.05)
    client = Client(library.out)
    question = client.ask("next", n=1)[0]["question"]
    people = library.faces().set_index(["item", "face"])["person"]
    assert len({people[face["item"], face["face"]] for face in (*question["one"], *question["other"])}) == 1
    client.call("faces", {"action": "different", "faces": question["one"], "others": question["other"]})
    sides = [
        {face["item"] for face in row["question"][side]} for row in client.ask("next") for side in ("one", "other")
    ]
    asked = [{face["item"] for face in question[side]} for side in ("one", "other")]
    assert sides[:2] not in (asked, asked[::-1])


def test_two_faces_of_one_photo_are_two_people(library):
    paste(library.data / "twins.jpg", 1, 1)
    library.run()
    assert library.faces().query("item == 'twins.jpg'")["group"].fillna(0).nunique() == 2


def test_a_family_in_folders_has_its_names_and_an_events_folder_is_no_person(tmp_path):
    for person, name in enumerate(["Ann", "Bob"], start=1):
        for pose in (1, 2):
            (tmp_path / "family" / name).mkdir(parents=True, exist_ok=True)
            shutil.copy(SAMPLE / f"s{person}/{pose}.jpg", tmp_path / "family" / name)
    (tmp_path / "family/Party").mkdir()
    for person in (1, 3, 4):
        shutil.copy(SAMPLE / f"s{person}/3.jpg", tmp_path / f"family/Party/{person}.jpg")
    result = pipelines.run("face_verification", data=tmp_path / "family", out=tmp_path / "out")
    listed = pd.read_csv(result.out / "review/faces.csv", keep_default_na=False)
    assert listed["name"].tolist() == ["Ann", "Ann", "Bob", "Bob", "Ann", "", ""]
    assert pipelines.load(result.model).predict(SAMPLE / "s2/4.jpg")["prediction"].tolist() == ["Bob"]


@pytest.mark.parametrize(
    ("folder", "people", "expected"),
    [("s{}", (1,), True), ("000{}045", (1,), True), ("201{} trip", (1,), False), ("Wedding {}", (1, 2), False)],
)
def test_folders_are_people_only_if_they_look_so(folder, people, expected, tmp_path):
    paste(tmp_path / "photo.jpg", *people)
    folders = [folder.format(number // 2) for number in range(12)]
    items = [Item(f"{name}/{row}.jpg", name, str(tmp_path / "photo.jpg")) for row, name in enumerate(folders)]
    assert is_sorted_by_person(items, "auto") == expected


def test_names_are_written_once_and_what_the_owner_then_does_in_a_manager_holds(library):
    mine = Packet(packet(["beach"], more="<dc:rights>mine</dc:rights>").encode())
    add_region(mine, "Grandma", Area(0.5, 0.9, 0.05, 0.1), Frame(400, 200))
    add_region(mine, "", Area(0.24, 0.47, 0.2, 0.5), Frame(400, 200))
    (library.data / "a.jpg.xmp").write_bytes(mine.to_bytes())
    rows = [("a.jpg", 1, "Ann <&>", "accept"), ("a.jpg", 2, "Bob", "accept"), ("b.jpg", 2, "stranger", "accept")]
    flags, before = {"data": library.data, "corrections": library.corrections(*rows)}, snapshot(library.data)
    WriteTags(**flags, dry_run=True).run()
    assert snapshot(library.data) == before
    WriteTags(**flags).run()
    written = snapshot(library.data)
    assert [path.name for path in written if written[path] != before.get(path)] == ["a.jpg.xmp"]
    assert library.regions("a.jpg") == ["Ann <&>", "Bob", "Grandma"]
    assert set(KeywordLists(library.packet("a.jpg")).tags()) == {"beach", "People|Ann <&>", "People|Bob"}
    assert b"<dc:rights>mine</dc:rights>" in library.packet("a.jpg").to_bytes()

    edited = library.packet("a.jpg")
    next(region for region in face_regions(edited) if region.name == "Bob").rename("Robert")
    (library.data / "a.jpg.xmp").write_bytes(edited.to_bytes())
    WriteTags(**flags, backbone=media.DLIB).run()
    assert library.regions("a.jpg") == ["Ann <&>", "Grandma", "Robert"]
    library.run(corrections=flags["corrections"])
    assert names(library.faces()) == {1: {"Ann <&>"}, 2: {"Robert", ""}, 3: {""}, 4: {""}}

    WriteTags(data=library.data, corrections=library.corrections(("a.jpg", 1, "Ann <&>", "reject"))).run()
    assert library.regions("a.jpg") == ["", "Grandma", "Robert"]
    assert "People|Ann <&>" not in KeywordLists(library.packet("a.jpg")).tags()


def exiftool(*arguments):
    return subprocess.run(["exiftool", "-q", *arguments], capture_output=True, check=True).stdout


# What turns an upright picture into the one that is stored under each orientation.
STORING = [
    None,
    "FLIP_LEFT_RIGHT",
    "ROTATE_180",
    "FLIP_TOP_BOTTOM",
    "TRANSPOSE",
    "ROTATE_90",
    "TRANSVERSE",
    "ROTATE_270",
]


@needs_exiftool
def test_in_every_orientation_exiftool_finds_the_region_on_the_stored_face_and_a_run_reads_it_back(tmp_path):
    paste(tmp_path / "upright.png", 1)
    ImageOps.expand(Image.open(tmp_path / "upright.png"), (0, 0, 0, 150), (70, 70, 70)).save(tmp_path / "upright.png")
    (photos := tmp_path / "photos").mkdir()
    for orientation, turn in enumerate(STORING, start=1):
        upright, exif = Image.open(tmp_path / "upright.png"), Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        (upright.transpose(Image.Transpose[turn]) if turn else upright).save(photos / f"{orientation}.png", exif=exif)
    corrections = tmp_path / "names.csv"
    corrections.write_text("item,face,label,decision\n" + "".join(f"{n}.png,1,P{n},accept\n" for n in range(1, 9)))
    WriteTags(data=photos, corrections=corrections).run()
    for number, found in enumerate(json.loads(exiftool("-j", "-struct", *sorted(photos.glob("*.xmp")))), start=1):
        stored, info = np.asarray(Image.open(photos / f"{number}.png"))[..., 0], found["RegionInfo"]
        ((region,), size) = info["RegionList"], info["AppliedToDimensions"]
        assert (size["H"], size["W"], region["Name"], region["Type"]) == (*stored.shape, f"P{number}", "Face")
        centre = np.argwhere(stored != 70).mean(axis=0) / stored.shape
        assert (region["Area"]["Y"], region["Area"]["X"]) == pytest.approx(centre, abs=0.06)
        assert region["Area"]["W"] * size["W"] == pytest.approx(region["Area"]["H"] * size["H"], rel=0.05)
    result = pipelines.run("face_verification", data=photos, out=tmp_path / "out")
    assert pd.read_csv(result.out / "review/faces.csv")["name"].tolist() == [f"P{n}" for n in range(1, 9)]


@needs_exiftool
def test_regions_inside_a_photo_give_names_and_are_not_hidden_by_a_new_sidecar(library):
    area = "{X=0.24,Y=0.47,W=0.2,H=0.5,Unit=normalized}"
    regions = f"-RegionInfo={{RegionList=[{{Area={area},Name=Zoë,Type=Face}}]}}"
    exiftool("-overwrite_original", regions, "-Subject=beach", library.data / "a.jpg")
    library.run()
    assert names(library.faces())[1] == {"Zoë"}
    WriteTags(data=library.data, corrections=library.corrections(("a.jpg", 2, "Bob", "accept"))).run()
    (found,) = json.loads(exiftool("-j", library.data / "a.jpg.xmp"))
    assert (found["RegionName"], found["Subject"]) == (["Zoë", "Bob"], ["beach", "Bob"])


def test_bad_decisions_on_faces_are_named(library, tmp_path):
    (tmp_path / "bad.csv").write_text("item,label,decision\na.jpg,Ann,accept\n")
    with pytest.raises(InputError, match="column face"):
        library.run(corrections=tmp_path / "bad.csv")
    (tmp_path / "bad.csv").write_text("item,face,label,decision\na.jpg,3,Ann,accept\n")
    assert "a.jpg, face 3" in " ".join(library.run(corrections=tmp_path / "bad.csv").metrics["cautions"])


def learned_from(spreads, threshold, seed=0):
    """Twelve people have eight named faces each, which vary by `spreads` around their own."""
    random, people = np.random.default_rng(seed), np.arange(96) // 8
    points = random.normal(size=(12, len(spreads)))[people] + spreads * random.normal(size=(96, len(spreads)))
    examples = Examples.of_arrays(points, [], Dataset([Item(str(row)) for row in range(96)]))
    ties = [Ties(name=str(person), labels={str(person)}) for person in people]
    rca = Candidate("RCA", "learned", learner="RCA", params={"shrinkage": 0.1, "scale": "uniform"})
    return learn(Likeness("Euclidean", Space([]), threshold, 2.0), examples, ties, [rca])


def test_decisions_move_a_poor_threshold_and_bring_a_metric_only_where_it_is_better():
    assert learned_from(np.full(16, 0.2), 2.0)[::2] == ("Euclidean", 2.0)
    assert 1.1 < learned_from(np.full(16, 0.2), 0.8).threshold < 2
    assert learned_from(np.array([4, 4, *[0.2] * 14]), 2.0).method == "RCA"


def test_a_few_look_alikes_do_not_make_the_usual_threshold_stricter():
    points = np.array([[10.0 * (face // 2) + 1.7 * (face % 2)] for face in range(10)])
    ties = [Ties(rejected={f"#{face - 1}"}) if face % 2 else Ties(labels={f"#{face}"}) for face in range(10)]
    examples = Examples.of_arrays(points, [], Dataset([Item(str(row)) for row in range(10)]))
    assert learn(Likeness("Euclidean", Space([]), 2.0, 2.0), examples, ties, []).threshold == 2.0
    assert learn(Likeness("Euclidean", Space([]), 2.0, 1.5), examples, ties, []).threshold < 1.7
