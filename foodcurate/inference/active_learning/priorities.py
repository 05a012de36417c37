"""Priorities of classes, and of single-class pages, for labelling."""

COMPLETED_CLASS_WEIGHT = 0.02
NON_CLASS_PAGE_WEIGHT = 0.25  # Other food and junk train the suggester, but add nothing to the dataset.


def compute_class_weight(labelled_count: float, target_count: float) -> float:
    """Return a class's sampling weight: 1, or much less once `labelled_count` reaches `target_count`."""
    return 1 if labelled_count < target_count else COMPLETED_CLASS_WEIGHT


def compute_page_utility(
    expected_correct: float, labelled_count: int, page_size: int, *, is_class: bool
) -> float:
    """Return a page's `expected_correct` suggestions, discounted by the `labelled_count` of its label."""
    return (1 if is_class else NON_CLASS_PAGE_WEIGHT) * expected_correct / (page_size + labelled_count)
