"""The schema, defaults, reader and writer of foodcurate.toml."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import tomlkit
from pydantic import Field, ValidationError

from foodcurate.core.choices import Device
from foodcurate.core.classes import ClassList
from foodcurate.core.config.class_table import update_class_table
from foodcurate.core.config.run import LOCAL_SETTINGS, RunSettings
from foodcurate.core.config.section import Section
from foodcurate.core.config.sources import CrawlSettings, Sources
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.core.progress import log_message
from foodcurate.core.tables import read_text

DEFAULT_EMBEDDER = "google/siglip2-base-patch16-224"
JunkReason = Literal["not food", "logo or text", "drawing", "collage", "too small", "blank", "badly blurred"]


class ClassEntry(Section):
    """One entry of `[classes]`."""

    aliases: list[str] = []
    former_names: list[str] = []
    description: str = Field(default="", max_length=1_000)
    parent: str | None = None
    target: int | None = Field(default=None, ge=0)


class CurateSettings(Section):
    """`[curate]`: the embedder and the junk filter."""

    embedder: str = Field(default=DEFAULT_EMBEDDER, description="A SigLIP model, or timm/NAME")
    keep: list[JunkReason] = Field(
        default=[], description='Kinds of junk to leave in the pool, such as "drawing"'
    )


class LabellingSettings(Section):
    """`[labelling]`: the label target and the overlap between annotators."""

    target: int = Field(default=500, ge=0, description="Labelled photos wanted of each class")
    overlap: float = Field(
        default=0.05, ge=0, le=1, description="Share of photos that a second member of a team labels too"
    )


class SplitSettings(Section):
    """`[splits]`: the fractions of new photos that are held out."""

    val: float = Field(default=0.1, ge=0, le=0.4, description="Share of new photos held out to choose models")
    test: float = Field(
        default=0.1, ge=0, le=0.4, description="Share of new photos held out to report accuracy"
    )


class TrainSettings(Section):
    """`[train]`: fine-tuning and the retraining schedule."""

    backbone: str = Field(default="auto", description="auto for the embedder itself, or a small timm model")
    epochs: int = Field(default=10, ge=1, description="At most; a CPU trains the last layers for up to 3")
    unlabelled: int = Field(default=2000, ge=0, description="Most unlabelled photos to learn from as well")
    every_labels: int = Field(default=200, ge=1, description="--watch retrains after this many new labels")
    every_minutes: float = Field(default=60, gt=0, description="or after this long, if there are any")
    device: Device = Field(default="auto", description="auto, cuda, mps or cpu")


class Config(Section):
    """The validated contents of foodcurate.toml."""

    description: str = ""
    classes: dict[str, ClassEntry] = Field(min_length=1)
    sources: Sources = Sources()
    crawl: CrawlSettings = CrawlSettings()
    curate: CurateSettings = CurateSettings()
    labelling: LabellingSettings = LabellingSettings()
    splits: SplitSettings = SplitSettings()
    train: TrainSettings = TrainSettings()
    run: RunSettings = RunSettings()

    @cached_property
    def class_list(self) -> ClassList:
        """The validated class hierarchy."""
        return build_class_list(self.classes)

    @cached_property
    def classes_json(self) -> str:
        """The entries of `classes`, in order, as JSON."""
        return json.dumps(_dump_entries(self.classes))

    @cached_property
    def classes_digest(self) -> str:
        """The SHA-256 of `classes_json`."""
        return hashlib.sha256(self.classes_json.encode()).hexdigest()

    @cached_property
    def targets(self) -> dict[str, int]:
        """The target number of labelled photos for each class."""
        overrides = {name: self.classes[name].target for name in self.class_list.names}
        return {
            name: self.labelling.target if target is None else target for name, target in overrides.items()
        }


def build_class_list(classes: Mapping[str, ClassEntry]) -> ClassList:
    """Return the `ClassList` for the entries in `classes`. Raise `FoodcurateError` if it is invalid."""
    return ClassList(
        {name: entry.aliases for name, entry in classes.items()},
        {name: entry.parent for name, entry in classes.items() if entry.parent},
        {name: entry.former_names for name, entry in classes.items()},
        {name: entry.description for name, entry in classes.items()},
    )


def load_config(path: Path) -> Config:
    """Read and validate the TOML file at `path`."""
    return _parse_config(read_text(path), path)


@lru_cache(maxsize=4)  # The app reads the file on every request.
def _parse_config(text: str, path: Path) -> Config:
    try:
        config = Config.model_validate(tomllib.loads(text))
        _ = config.class_list  # Validates the names and the hierarchy.
    except ValidationError as error:
        messages = "; ".join(
            f"{'.'.join(map(str, field_error['loc']))}: "
            + (
                "there is no such setting in this version"
                if field_error["type"] == "extra_forbidden"
                else field_error["msg"]
            )
            for field_error in error.errors()
        )
        raise FoodcurateError(f"Correct {path}. {messages}.") from error
    except (tomllib.TOMLDecodeError, FoodcurateError) as error:
        raise FoodcurateError(f"Correct {path}. {error}") from error
    return config


def write_config(path: Path, config: Config) -> None:
    """Write every setting of `config` to the new project's `path`, with its description as a comment.

    `LOCAL_SETTINGS` are left empty, since `config` may come from someone else's class file.
    """
    if ignored_keys := [key for key in LOCAL_SETTINGS if getattr(config.run, key)]:
        log_message(f"Not copied from [run]: {', '.join(ignored_keys)}. Set them yourself in {path}.")
        run_settings = config.run.model_copy(update=dict.fromkeys(ignored_keys, ""))
        config = config.model_copy(update={"run": run_settings})
    document = tomlkit.document()
    if config.description:
        document["description"] = config.description
    document["classes"] = tomlkit.table()
    document["sources"] = config.sources.to_toml()
    for section_name in ("crawl", "curate", "labelling", "splits", "train", "run"):
        section: Section = getattr(config, section_name)
        table = document[section_name] = tomlkit.table()
        for key, field in type(section).model_fields.items():
            table[key] = getattr(section, key)
            if field.description:
                table.item(key).comment(field.description)
    update_class_table(document, _dump_entries(config.classes))
    write_atomic(path, tomlkit.dumps(document).encode())


def write_classes(path: Path, classes: Mapping[str, ClassEntry]) -> None:
    """Replace the `[classes]` table at `path` with `classes`, preserving the user's comments and layout."""
    build_class_list(classes)  # Validates before anything is written.
    document = tomlkit.parse(read_text(path))
    update_class_table(document, _dump_entries(classes))
    write_atomic(path, tomlkit.dumps(document).encode())


def _dump_entries(classes: Mapping[str, ClassEntry]) -> dict[str, dict[str, Any]]:
    return {name: entry.model_dump(exclude_defaults=True) for name, entry in classes.items()}
