"""What to train: a medium, a kind of label, a problem and the methods to compare, with the values of their flags."""

from dataclasses import dataclass, field, replace
from typing import Self

from pipelines._progress import Track
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Recipe
from pipelines.encoders.encoder import KnowsWords
from pipelines.encoders.images.tuned import TUNED
from pipelines.media.pictures import Tunable
from pipelines.model.item_reader import ItemKind
from pipelines.options.flags import as_flag_text
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup
from pipelines.training.candidates import Candidate, MethodChoice
from pipelines.training.experiment import Experiment
from pipelines.training.metrics import TUNED_METHOD
from pipelines.training.problem import AnyProblem
from pipelines.training.splits import Split

TUNED_NETWORK = Candidate(TUNED_METHOD, "learned", Setup({TUNED: 1}))


@dataclass(frozen=True, kw_only=True)
class Plan(ItemKind):
    name: str
    problem: AnyProblem
    methods: MethodChoice
    settings: Settings = field(default_factory=Settings)
    starts_with_few_labels: bool = False  # whether too few labels to test on give a model without figures

    def with_flags(self, **flags: object) -> Self:
        """Take flags as `pipelines.run` does."""
        return self.with_texts({name: as_flag_text(value) for name, value in flags.items()})

    def recipe(self) -> Recipe:
        """Settle the features, which may download a network. Reading may add to the recipe."""
        return GIVEN if self.settings.embeddings else self.medium.recipe(self.settings)

    def recipe_for_data(self, recipe: Recipe, found: Recipe) -> Recipe:
        """Return the recipe with what reading has found, which may download a network too."""
        return recipe if recipe == GIVEN else self.medium.recipe_for_data(recipe, found, self.settings)

    def candidates(self, dataset: Dataset, recipe: Recipe | None = None) -> list[Candidate]:
        found = self.methods.candidates(self.settings, replace(dataset, recipe=recipe) if recipe else dataset)
        return [*found, TUNED_NETWORK] if recipe and "tuned" in recipe else found

    @property
    def tunes(self) -> bool:
        return isinstance(self.medium, Tunable) and self.medium.tune

    def check(self, dataset: Dataset, recipe: Recipe) -> None:
        """Refuse what can be seen to be wrong before any item is described, such as a mistyped method."""
        self.candidates(dataset, recipe)
        self.problem.check(dataset, self.medium.encoder(recipe), self.settings.data)

    def reader_of_names(self, recipe: Recipe) -> KnowsWords | None:
        """Return the encoder, if the names of labels can stand in for examples."""
        encoder = self.medium.encoder(recipe) if self.problem.uses_names else None
        return encoder if isinstance(encoder, KnowsWords) else None

    def experiment(self, examples: Examples, split: Split, track: Track) -> Experiment:
        return Experiment(
            application=self.name,
            settings=self.settings,
            noun=self.medium.items,
            encoder=self.medium.encoder(examples.recipe),
            examples=examples,
            split=split,
            candidates=self.candidates(examples.dataset, examples.recipe),
            track=track,
        )
