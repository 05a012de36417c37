"""Judges each name, alias and description of a class by its similarities to a project's photos."""

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray, l2_normalise
from foodcurate.models.text_prototypes import TextPrototypes

MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 20, 2_000
# A text that the embedder does not know is about equally similar to every photo.
MIN_RELATIVE_CONTRAST = 0.75  # Standard deviation of similarity, relative to the class's highest.
MIN_GENERIC_DISTANCE = 0.025  # Root mean square difference from the similarity of "food".
PEAK_PHOTO_COUNT = 10
MIN_SYNONYM_CORRELATION = 0.8
SUFFICIENT_EXAMPLE_COUNT = 8
MIN_JUDGING_EXAMPLE_COUNT = 2


def select_class_texts(prototypes: TextPrototypes, sample: FloatArray, targets: IndexArray) -> IndexArray:
    """Return rows of `prototypes.texts`: the best of each class, then any that describe another look of one.

    `targets` labels the first rows of `sample`. With too few photos to judge by, every text is kept.
    """
    class_count, text_classes = len(prototypes.classes), prototypes.text_classes
    if len(sample) < MIN_SAMPLE_SIZE:
        return np.arange(len(text_classes))
    best_rows, extra_rows = np.arange(class_count), []
    similarities = _subsample(sample) @ prototypes.texts.T if prototypes.alternatives else sample
    for class_index in np.unique(text_classes[class_count:]):
        rows = np.flatnonzero(text_classes == class_index)
        contrasts = similarities[:, rows].std(axis=0)
        rows = rows[contrasts >= MIN_RELATIVE_CONTRAST * contrasts.max()]
        class_similarities = similarities[:, rows]
        example_similarities = sample[np.flatnonzero(targets == class_index)] @ prototypes.texts[rows].T
        peak_similarities = np.sort(class_similarities, axis=0)[-PEAK_PHOTO_COUNT:]
        best = (example_similarities.sum(axis=0) + peak_similarities.mean(axis=0)).argmax()
        profiles = l2_normalise((class_similarities - class_similarities.mean(axis=0)).T)
        is_extra = (profiles @ profiles[best] < MIN_SYNONYM_CORRELATION) & (rows != rows[best])
        if len(example_similarities) >= SUFFICIENT_EXAMPLE_COUNT:
            is_extra &= np.isin(np.arange(len(rows)), example_similarities.argmax(axis=1))
        best_rows[class_index] = rows[best]
        extra_rows += rows[is_extra].tolist()
    return np.array([*best_rows, *extra_rows], np.intp)


def find_unknown_names(prototypes: TextPrototypes, sample: FloatArray, targets: IndexArray) -> IndexArray:
    """Return the indices of the classes none of whose texts the embedder seems to know.

    A class with examples, the first rows of `sample`, is judged by whether its texts recognise them. Any
    other is judged by whether its texts tell the photos apart any better than the word "food" does.
    """
    class_count = len(prototypes.classes)
    is_known = np.ones(class_count, bool)
    if len(sample) >= MIN_SAMPLE_SIZE:
        differences = _subsample(sample) @ (prototypes.texts - prototypes.generic_food).T
        is_informative = np.square(differences).mean(axis=0) >= MIN_GENERIC_DISTANCE**2
        is_known = np.bincount(prototypes.text_classes, is_informative) > 0
    rows = np.flatnonzero(targets < class_count)[:MAX_SAMPLE_SIZE]
    similarities = prototypes.compute_class_similarities(sample[rows])
    is_recognised = (similarities.argmax(axis=1) == targets[rows]) & (
        similarities.max(axis=1) > sample[rows] @ prototypes.generic_food
    )
    example_counts = np.bincount(targets[rows], minlength=class_count)
    recognised_counts = np.bincount(targets[rows], is_recognised, class_count)
    is_judged = example_counts >= MIN_JUDGING_EXAMPLE_COUNT
    return np.flatnonzero(~np.where(is_judged, 2 * recognised_counts >= example_counts, is_known))


def _subsample(sample: FloatArray) -> FloatArray:
    return sample[:: -(-len(sample) // MAX_SAMPLE_SIZE)]
