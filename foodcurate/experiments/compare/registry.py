"""The registry of systems. To add one, subclass `System` and add a `SystemEntry` to `SYSTEMS`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.formatting import format_count
from foodcurate.experiments.compare.foodcurate_systems import ClassifierSystem, SuggesterSystem
from foodcurate.experiments.compare.networks import NetworkSystem
from foodcurate.experiments.compare.preprocessing import PREPROCESSING_STEPS
from foodcurate.experiments.compare.results import FOODCURATE_SOURCE
from foodcurate.experiments.compare.svm import DeepFeatureSvm, HandcraftedFeatureSvm
from foodcurate.experiments.compare.system import PaperSystem, System

PAPER_TITLES = {
    "paper1": "Deep Learning and Transfer Learning Models for Indian Food Classification",
    "paper2": "Fast-food recognition with CNN features and an SVM (Global Journals, 2018)",
    "paper3": "Fruits and Vegetables Calorie Counter Using Convolutional Neural Networks "
    "(Akbari Fard et al., 2016)",
    "paper4": "Food image classification using local appearance and global structural information "
    "(Nguyen et al., 2014)",
}
RESNET50 = "resnet50.tv_in1k"


@dataclass(frozen=True)
class SystemEntry:
    """A registered system, and how the report presents it."""

    title: str
    source: str  # A key of PAPER_TITLES, or FOODCURATE_SOURCE.
    system: System
    published_accuracy: str = ""  # As its paper reports it, on other data.


def _build_paper1_entry(title: str, system: System, accuracy_percent: int | None = None) -> SystemEntry:
    published_accuracy = f"{accuracy_percent}% on 3,500 photos of 13 dishes" if accuracy_percent else ""
    return SystemEntry(title, "paper1", system, published_accuracy)


def _build_frozen_backbone_entry(
    title: str, architecture: str, accuracy_percent: int, *, has_dense_convolutions: bool = True
) -> SystemEntry:
    system = NetworkSystem(
        architecture=architecture, freeze_backbone=True, has_dense_convolutions=has_dense_convolutions
    )
    return _build_paper1_entry(title, system, accuracy_percent)


def _build_paper4_entry(title: str, descriptor_name: str, published_accuracy: str = "") -> SystemEntry:
    return SystemEntry(
        title, "paper4", HandcraftedFeatureSvm(descriptor_name=descriptor_name), published_accuracy
    )


SYSTEMS = {
    "plain-cnn": _build_paper1_entry("Plain CNN", NetworkSystem(architecture="plain", epochs=30), 50),
    "plain-cnn-bn": _build_paper1_entry(
        "Plain CNN with batch normalisation",
        NetworkSystem(architecture="plain with batch normalisation", epochs=30),
    ),
    "vgg16": _build_frozen_backbone_entry("VGG16", "vgg16.tv_in1k", 86),
    "mobilenetv3": _build_paper1_entry(
        "MobileNetV3",
        NetworkSystem(architecture="mobilenetv3_large_100.ra_in1k", has_dense_convolutions=False),
        91,
    ),
    "densenet121": _build_frozen_backbone_entry("DenseNet-121", "densenet121.tv_in1k", 92),
    "inceptionv3": _build_frozen_backbone_entry("InceptionV3", "inception_v3.tv_in1k", 92),
    "xception": _build_frozen_backbone_entry(
        "Xception", "legacy_xception.tf_in1k", 92, has_dense_convolutions=False
    ),
    "resnet50-svm": SystemEntry(
        "ResNet-50 features and SVM",
        "paper2",
        DeepFeatureSvm(architecture=RESNET50, preprocessing_steps=("denoise", "contrast")),
        "99.13% on ten classes of Food-101, and 94% or 95.79% on PFID",
    ),
    "resnet50": SystemEntry(
        "ResNet-50 fine-tuned",
        "paper2",
        NetworkSystem(architecture=RESNET50, hidden_dim=None, epochs=20, early_stopping_epochs=3),
    ),
    "fruit-cnn": SystemEntry(
        "Fruit CNN",
        "paper3",
        NetworkSystem(
            architecture="fruit",
            image_size=256,
            crop_size=227,
            epochs=60,
            early_stopping_epochs=15,
            learning_rate=3e-4,
        ),
        "45%, and 75% top-5, on 43 classes of ImageNet",
    ),
    "nrlbp-shape-early": _build_paper4_entry("NRLBP and shape, descriptors joined", "joined descriptors"),
    "nrlbp-shape-late": _build_paper4_entry("NRLBP and shape, histograms joined", "joined histograms"),
    "nrlbp": _build_paper4_entry("NRLBP alone", "nrlbp"),
    "lbp": _build_paper4_entry("Plain LBP", "lbp"),
    "colour-histogram": _build_paper4_entry("Colour histogram", "colours", "11% on PFID"),
    "bag-of-sift": _build_paper4_entry("Bag of SIFT", "sift", "24% on PFID"),
    "classifier": SystemEntry("foodcurate classifier", FOODCURATE_SOURCE, ClassifierSystem()),
    "suggester": SystemEntry("foodcurate suggester", FOODCURATE_SOURCE, SuggesterSystem()),
}


def select_systems(
    names: str | Sequence[str],
    *,
    epochs: int | None = None,
    views: int | None = None,
    all_layers: bool = False,
) -> dict[str, SystemEntry]:
    """Return the entries for `names`, by run name. A source selects its systems, and no name selects all."""
    joined_names = names if isinstance(names, str) else ",".join(names)
    requested_names = set(joined_names.lower().replace(",", " ").split())
    valid_names = [*SYSTEMS, *PAPER_TITLES, FOODCURATE_SOURCE]
    if unknown_names := sorted(requested_names.difference(valid_names)):
        raise FoodcurateError(
            f"There is no system named {unknown_names[0]!r}. Choose from: {', '.join(valid_names)}."
        )
    if epochs is not None and epochs < 1:
        raise FoodcurateError(f"epochs must be at least 1, got {epochs}.")
    if views is not None and views < 0:
        raise FoodcurateError(f"views must be at least 0, got {views}.")
    return dict(
        _apply_overrides(name, entry, epochs, views, all_layers)
        for name, entry in SYSTEMS.items()
        if not requested_names or requested_names & {name, entry.source}
    )


def build_ablation_variants(run_name: str, entry: SystemEntry) -> dict[str, tuple[str, SystemEntry]]:
    """Return the run name and entry of `entry` with no preprocessing and with each single step, by step."""
    if not isinstance(system := entry.system, PaperSystem):
        return {}
    steps_by_variant = {"none": (), **{step_name: (step_name,) for step_name in PREPROCESSING_STEPS}}
    return {
        variant_name: (
            run_name if steps == system.preprocessing_steps else f"{run_name}+{variant_name}",
            replace(entry, system=replace(system, preprocessing_steps=steps)),
        )
        for variant_name, steps in steps_by_variant.items()
    }


def get_published_accuracies(run_names: Iterable[str]) -> dict[str, str]:
    """Return the published accuracy of the systems of `run_names`, by their title without overrides."""
    entries = (SYSTEMS[run_name.partition("+")[0]] for run_name in run_names)
    return {entry.title: entry.published_accuracy for entry in entries if entry.published_accuracy}


def _apply_overrides(
    run_name: str, entry: SystemEntry, epochs: int | None, views: int | None, all_layers: bool
) -> tuple[str, SystemEntry]:
    """Each override extends the title and `run_name`, so that the default run's cache is preserved."""
    system, title = entry.system, entry.title
    if isinstance(system, NetworkSystem) and system.freeze_backbone:
        title += ", all layers" if all_layers else ", frozen"
        if all_layers:
            run_name, system = f"{run_name}+all-layers", replace(system, freeze_backbone=False)
        elif views is not None and views != system.view_count:
            title += f", {format_count(views, 'view')}" if views else ", not augmented"
            run_name, system = f"{run_name}+{views}-views", replace(system, view_count=views)
    if epochs and isinstance(system, NetworkSystem | ClassifierSystem) and epochs != system.epochs:
        title += f", {format_count(epochs, 'epoch')}"
        run_name, system = f"{run_name}+{epochs}-epochs", replace(system, epochs=epochs)
    return run_name, replace(entry, title=title, system=system)
