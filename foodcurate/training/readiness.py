"""Which classes have enough labels to train on."""

from collections.abc import Mapping

from foodcurate.core.errors import FoodcurateError

MIN_LABELS_PER_CLASS = 2
MAX_LISTED_CLASSES = 15


class TooFewLabelsError(FoodcurateError):
    """Fewer than two of the classes in `label_counts` can be trained on."""

    def __init__(self, label_counts: Mapping[str, int]) -> None:
        super().__init__(
            f"Training needs at least two classes with {MIN_LABELS_PER_CLASS} labelled training photos each. "
            f"Label more in `foodcurate ui`: {describe_label_shortfall(label_counts) or 'add a class first'}."
        )


def find_trainable_classes(label_counts: Mapping[str, int]) -> list[str]:
    """Return the classes in `label_counts` with enough labels, in ImageFolder's order, if there are two."""
    class_names = sorted(name for name, count in label_counts.items() if count >= MIN_LABELS_PER_CLASS)
    return class_names if len(class_names) > 1 else []


def describe_label_shortfall(label_counts: Mapping[str, int]) -> str:
    """Return how many more labels the classes in `label_counts` need, smallest deficit first."""
    deficits = sorted(
        (MIN_LABELS_PER_CLASS - count, name)
        for name, count in label_counts.items()
        if count < MIN_LABELS_PER_CLASS
    )
    description = ", ".join(f"{deficit} more of {name}" for deficit, name in deficits[:MAX_LISTED_CLASSES])
    unlisted_count = len(deficits[MAX_LISTED_CLASSES:])
    return description + (f", and {unlisted_count} other classes" if unlisted_count else "")
