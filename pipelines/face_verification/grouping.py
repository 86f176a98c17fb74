"""The run on a photo library: its faces in groups, a model of the named ones, and a report that shows them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from pipelines.datasets.examples import Examples
from pipelines.io.text import counted
from pipelines.labels.decisions import describe_unknown
from pipelines.media.faces.strips import face_in
from pipelines.media.store import FeatureStore
from pipelines.model.stored import Description
from pipelines.problems.people import PeopleInPhotos
from pipelines.problems.people.grouping import Grouping
from pipelines.reporting.export import predictions_csv
from pipelines.reporting.parts import Card, Cards, Picture, Section, Strip
from pipelines.reporting.review import FACE_LIST
from pipelines.reporting.unmeasured import Outcome
from pipelines.training.plan import Plan
from pipelines.training.problem import Unmeasured
from pipelines.training.reading import Unlabelled
from pipelines.training.review.pool import Pool
from pipelines.training.steps import Refitted
from pipelines.training.unmeasured import without_figures

_NO_FACE = "no face was found"
_GROUPS_SHOWN, _FACES_SHOWN = 24, 8


def group_library(plan: Plan, examples: Examples, _: Unlabelled, store: FeatureStore | None) -> Outcome:
    assert isinstance(plan.problem, PeopleInPhotos) and store is not None
    dataset = examples.dataset
    album, start = plan.problem.open_album(examples, plan.medium.encoder(examples.recipe))
    grouping = Grouping.fit(album, start, dataset.decisions, plan.candidates(dataset, examples.recipe))
    table = album.table(grouping.groups, grouping.known)

    recipe = {name: value for name, value in examples.recipe.items() if name != "every_face"}
    description = Description(plan.name, grouping.likeness.method, recipe, examples.vectors.shape[1])
    refitted = Refitted(description, plan.problem.model_of(grouping))
    skipped = [(name, reason) for name, reason in dataset.skipped if not reason.startswith(_NO_FACE)]
    counts = {
        "faces": len(table),
        "groups": table["group"].nunique(),
        "people": len(grouping.names),
        "without_faces": len(dataset.skipped) - len(skipped),
    }
    cautions = [*dataset.cautions, *_cautions(grouping)]
    told = replace(examples, dataset=replace(dataset, skipped=skipped, counts=counts, cautions=cautions))
    metrics = without_figures(told, refitted, _explain(grouping, counts))
    lists = {FACE_LIST: predictions_csv(table).decode()}
    return Outcome(refitted, metrics, [_largest_groups(grouping, store)], lists, Pool(examples, None, {}, None))


def _explain(grouping: Grouping, counts: dict[str, int]) -> Unmeasured:
    n_grouped, likeness = np.count_nonzero(grouping.groups), grouping.likeness
    basis = f"Of {counted(counts['faces'], 'face')}, {n_grouped:,} are in {counted(counts['groups'], 'group')}."
    if counts["people"]:
        basis += f" You have named {counted(counts['people'], 'group')}."
    advice = (
        "Name the groups in the review, and correct them there. review/faces.csv lists every face. Groups were merged "
        f"up to {likeness.threshold:.3g}, by the {likeness.method} distance."
    )
    if counts["without_faces"]:
        advice += f" No face was found in {counted(counts['without_faces'], 'photo')}."
    return Unmeasured(basis, advice)


def _cautions(grouping: Grouping) -> list[str]:
    album, unmatched = grouping.album, grouping.known.unmatched
    cautions = [describe_unknown(unmatched)] if unmatched else []
    if album.from_folders:
        cautions.append(f"{counted(len(set(album.from_folders.values())), 'name')} came from folders.")
    if "network" not in album.examples.recipe:
        cautions.append("No distance is known to suit these features, so the groups may well mix people.")
    return cautions


def _largest_groups(grouping: Grouping, store: FeatureStore) -> Section:
    album, groups, cards = grouping.album, grouping.groups.tolist(), []
    for group, size in Counter(filter(None, groups)).most_common(_GROUPS_SHOWN):
        members = grouping.members(groups.index(group))
        pictures = []
        for face in members if size <= _FACES_SHOWN else [*members[: _FACES_SHOWN - 2], *members[-2:]]:
            item = album.examples.items[album.photos[face]]
            pictures.append(Picture(face_in(store.picture(item), album.numbers[face]), item.id))
        title = f"{grouping.names.get(group, 'No name yet')} ({counted(size, 'face')})"
        cards.append(Card(title, [Strip("", pictures=[one for one in pictures if one.jpeg])]))
    return Section("The largest groups", "The last two faces of each are its least typical.", [Cards(cards)])
