"""Images: with a class each, with tags, or with a pose."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.angles import ANGLE_COLUMNS_HELP, find_angles
from pipelines.datasets.corrections import for_review
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Recipe
from pipelines.datasets.labels import drop_unlabelled, settle_classes
from pipelines.datasets.listed import RecordFlags
from pipelines.io.sources import Sources
from pipelines.media.converted import converted_if_default
from pipelines.media.copies import Likeness
from pipelines.media.extraction import Extractor
from pipelines.media.images.classed import read_classed_images
from pipelines.media.images.photos import PhotoReader, list_photos
from pipelines.media.images.poses import read_poses
from pipelines.media.images.recipes import DEFAULT_BACKBONE, MIDDLE_QUARTERS, build_image_extractor, choose_image_recipe
from pipelines.media.images.tags import unify_spellings
from pipelines.media.medium import FileMedium, Reading
from pipelines.media.tables.reading import TableReader
from pipelines.media.transformers import Transformer, principal_directions
from pipelines.options import parsers
from pipelines.options.flags import Command, flag
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup

LAYOUT: Recipe = {"medium": "layout", "name": "classic", "version": 1}


@dataclass(frozen=True, kw_only=True)
class Images(FileMedium):
    """Images with a class each. A metric sees their features' leading principal directions."""

    items = "images"
    pictured = True
    preview_type = "jpg"

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        dataset = read_classed_images(settings.data_path, RecordFlags(*settings.columns), sources)
        return settle_classes(for_review(dataset, settings.corrections, sources), settings.data)

    def read_queries(self, path: Path, reading: Reading) -> Dataset:
        return list_photos(path, reading.sources)

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        return drop_unlabelled(read_classed_images(path, RecordFlags(*reading.columns), reading.sources))

    def recipe(self, settings: Settings) -> Recipe:
        recipe = choose_image_recipe(settings.features, settings.backbone)
        return converted_if_default(recipe, DEFAULT_BACKBONE, settings.backbone)

    def extractor(self, recipe: Recipe) -> Extractor:
        return build_image_extractor(recipe)

    def likeness(self) -> Likeness:
        from pipelines.media.images.likeness import PictureLikeness

        return PictureLikeness()

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [train.shared(principal_directions).leading(setup.n_directions)]


@dataclass(frozen=True, kw_only=True)
class DetailedImages(Images):
    """A network's middle layers keep the shapes and textures that tell similar kinds apart."""

    layers: str = flag(
        "The backbone's layers that describe an image: middle (those and the last), or last.",
        parsers.choice("middle", "last"),
        default="middle",
    )
    image_size: int | None = flag(
        "The side, in pixels, to which images are resized for the backbone. Default: the backbone's.",
        parsers.whole(16, 2048),
        default=None,
    )

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        """Those without a label can be found all the same."""
        return read_classed_images(path, RecordFlags(*reading.columns), reading.sources).without_faults()

    def recipe(self, settings: Settings) -> Recipe:
        recipe = super().recipe(settings)
        if "backbone" not in recipe:
            return recipe
        if self.layers == "middle" and not recipe["backbone"].lower().endswith(".onnx"):  # which has one output
            recipe["layers"] = self.layers
        if self.image_size:
            recipe["size"] = self.image_size
        return recipe

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        """Unlearned, the middle layers can do more harm than good, so a fair baseline may go without them."""
        if setup.middle_layers != 0 or "layers" not in train.examples.recipe:
            return super().fit_preprocessor(train, setup)
        n_blocks = len(train.examples.features.blocks) - len(MIDDLE_QUARTERS)
        return [train.shared(principal_directions, n_blocks).leading(setup.n_directions)]


@dataclass(frozen=True, kw_only=True)
class TaggedPhotos(Images):
    """Photos with any number of tags, from a list, from sidecars or from the files themselves."""

    items = "photos"

    has_classes = False

    tag_separator: str = flag(
        "What separates tags in text: comma, semicolon, bar, space or none. Default: detected.",
        parsers.lower_case,
        commands=(Command.RUN, Command.ADD),
    )
    min_tag_count: int = flag("Ignore tags that fewer photos carry.", parsers.whole(1), default="1")

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        reader = PhotoReader(
            sources,
            *settings.columns,
            separator=self.tag_separator,
            needs_files=not settings.embeddings,
            corrections=settings.corrections,
        )
        dataset = reader.read(settings.data_path)
        tag_lists = unify_spellings([item.label for item in dataset.items])
        uses = Counter(tag for tags in tag_lists for tag in tags)
        kept = {tag for tag, count in uses.items() if count >= self.min_tag_count}
        if len(kept) < 2:
            each = f", each on {self.min_tag_count} photos" if self.min_tag_count > 1 else ""
            raise InputError(
                f"{settings.data}: too few tags to learn from. At least two different ones are needed{each}; the "
                f"{len(tag_lists)} tagged photo(s) have {len(kept)}."
            )
        for item, tags in zip(dataset.items, tag_lists, strict=True):
            item.label = [tag for tag in tags if tag in kept]
        dataset.counts["tags"] = len(kept)
        note = f"There are {len(uses):,} different tags."
        if self.min_tag_count > 1:
            note += f" The {len(kept):,} that are on {self.min_tag_count} photos or more are used."
        dataset.notes.append(note)
        return dataset

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        reader = PhotoReader(
            reading.sources, *reading.columns, separator=self.tag_separator, needs_files=not reading.has_embeddings
        )
        return reader.read(path)


@dataclass(frozen=True, kw_only=True)
class PosedImages(Images):
    """Images listed in a table, with a column of numbers for each angle or position."""

    has_classes = False

    id_column: str = flag("The column that names the images' files. Default: detected.")
    angle_columns: list[str] = flag(ANGLE_COLUMNS_HELP, parsers.names)
    ignore_columns: list[str] = flag("Columns to keep out of the pose, separated by commas.", parsers.names)
    decimal: str = flag("The decimal mark, point or comma. Default: detected.", commands=(Command.RUN, Command.ADD))

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        reader = TableReader(
            *settings.columns, id_column=self.id_column, ignore_columns=self.ignore_columns, decimal=self.decimal
        )
        dataset = read_poses(settings.data_path, reader, sources)
        if len({tuple(item.label) for item in dataset.items}) < 2:
            joints = ", ".join(dataset.schema.label_columns)
            raise InputError(f"{settings.data}: the pose ({joints}) is empty or never varies.")
        find_angles(dataset, self.angle_columns, expects_angles=True)
        return dataset

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        joints = reading.label_column or ",".join(reading.schema.label_columns)
        reader = TableReader(joints, id_column=reading.schema.id_column, decimal=self.decimal)
        return read_poses(path, reader, reading.sources)

    def recipe(self, settings: Settings) -> Recipe:
        """Pretrained networks are taught to overlook pose, so they are used only when asked for."""
        if settings.features == "pretrained" or settings.backbone:
            return super().recipe(settings)
        return LAYOUT

    def extractor(self, recipe: Recipe) -> Extractor:
        if recipe != LAYOUT:
            return super().extractor(recipe)
        from pipelines.media.images.layout import LayoutExtractor

        return LayoutExtractor(recipe)
