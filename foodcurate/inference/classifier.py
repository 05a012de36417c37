"""The one serialisable classifier, which `predict` runs and `export-model` writes."""

import io
import json
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray, IndexArray
from foodcurate.core.classes import JUNK, OTHER_FOOD
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.curation.junk_prompts import (
    NOT_FOOD_REASONS,
    THRESHOLDS,
    JunkPrompts,
    compute_not_food_scores,
)
from foodcurate.inference.head import MixtureHead
from foodcurate.inference.out_of_distribution import UnknownDishDetector, reject_unknown_dishes

SUGGESTER_NAME = "suggester"
JUNK_LOGIT_SCALE = 100.0  # From a difference of cosine similarities to log odds.
BLANK_IMAGE_LOG_ODDS = 10.0
UNREACHABLE_THRESHOLD = 10.0
_COMPONENT_TYPES = {"head": MixtureHead, "detector": UnknownDishDetector, "junk_prompts": JunkPrompts}

# The frozen embedder; its fine-tuned tower; or another network, whose vector ends in its log probabilities.
type EncoderKind = Literal["embedder", "tower", "network"]


@dataclass(frozen=True)
class Classifier:
    """Maps the vectors of one encoder to probabilities over the classes, other food and junk.

    The encoder, with its preprocessing, is `embedder`, or else the weights of the model `model_number`.
    """

    encoder_kind: EncoderKind
    embedder: str
    model_number: int | None
    class_ids: list[int]
    class_names: list[str]
    training_label_count: int  # The number of training labels that the project had when it was fitted.
    kept_junk_reasons: list[str]  # The setting `curate.keep`.
    head: MixtureHead
    detector: UnknownDishDetector  # On the leading `embedding_dim` columns of a vector.
    junk_prompts: JunkPrompts | None  # None unless the vectors are in the space of a text encoder.

    @property
    def name(self) -> str:
        """The name that results give: "suggester", or "model 3"."""
        return SUGGESTER_NAME if self.model_number is None else f"model {self.model_number}"

    @property
    def labels(self) -> list[str]:
        """The label of each column of `predict_probabilities`. The head has all but the last."""
        return [*self.class_names, OTHER_FOOD, JUNK]

    @property
    def embedding_dim(self) -> int:
        """The number of leading columns of a vector that are a unit embedding."""
        return len(self.detector.mean)

    @property
    def known_labels(self) -> IndexArray:
        """The indices of the labels that the head can predict."""
        return np.unique(self.head.component_labels[self.head.bias > MASKED_LOGIT / 2])

    @property
    def is_ready(self) -> bool:
        """Whether the head has at least two labels to choose from."""
        return len(self.known_labels) > 1

    @property
    def junk_thresholds(self) -> FloatArray:
        """The threshold of each of `NOT_FOOD_REASONS`: a row for a class's photos, and one for other food."""
        thresholds = np.array([THRESHOLDS[reason][::-1] for reason in NOT_FOOD_REASONS], np.float32).T
        thresholds[:, np.isin(NOT_FOOD_REASONS, self.kept_junk_reasons)] = UNREACHABLE_THRESHOLD
        if self.embedder != DEFAULT_EMBEDDER:  # No other is calibrated well enough to overrule the head.
            thresholds[0] = UNREACHABLE_THRESHOLD
        return thresholds

    def predict_probabilities(
        self, vectors: NDArray[Any], shorter_edges: NDArray[Any], is_blank: NDArray[np.bool_] | bool = False
    ) -> FloatArray:
        """Return a row of probabilities over `labels` for each of `vectors`. Its argmax is the prediction.

        `shorter_edges` are those of the photos, in pixels. Of other food and junk, one has the probability
        that a photo shows no class, and the other has 0. export/model/graph.py mirrors this in ONNX.
        """
        vectors = np.asarray(vectors, np.float32).reshape(len(vectors), len(self.head.weights))
        scores = self.head.predict_log_probabilities(vectors)
        unknown_log_odds = self.detector.compute_log_odds(vectors[:, : self.embedding_dim])
        junk_log_odds: FloatArray = np.zeros(len(vectors), np.float32)
        if self.junk_prompts:
            is_other_food = (unknown_log_odds > 0) | (scores.argmax(axis=1) == len(self.class_names))
            junk_scores = compute_not_food_scores(
                self.junk_prompts.compute_similarities(vectors, shorter_edges)
            )
            margins = junk_scores - self.junk_thresholds[is_other_food.astype(np.intp)]
            junk_log_odds = JUNK_LOGIT_SCALE * margins.max(axis=1)
        junk_log_odds = np.where(is_blank, BLANK_IMAGE_LOG_ODDS, junk_log_odds)
        probabilities = np.exp(reject_unknown_dishes(scores, np.maximum(unknown_log_odds, junk_log_odds)))
        no_class, is_junk = probabilities[:, -1], junk_log_odds > 0
        return np.column_stack([probabilities[:, :-1], no_class * ~is_junk, no_class * is_junk])

    def map_classes(self, current_names: dict[int, str], class_ids: dict[str, int]) -> Classifier:
        """Return this classifier over the classes in `class_ids`, given the `current_names` of its own ids.

        Merged classes are summed, a removed class becomes other food, and a new one is never predicted.
        """
        index_by_name, other_food = {name: index for index, name in enumerate(class_ids)}, len(class_ids)
        new_labels = [index_by_name.get(current_names.get(id_, ""), other_food) for id_ in self.class_ids]
        component_labels = np.array([*new_labels, other_food])[self.head.component_labels]
        head = build_mixture_head(self.head.weights, self.head.bias, component_labels, other_food + 1)
        return replace(self, class_ids=list(class_ids.values()), class_names=list(class_ids), head=head)

    def serialise(self) -> bytes:
        """Return the classifier as an .npz file, which holds no pickled object."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {
            f"{name}.{field.name}": getattr(component, field.name)
            for name, component in values.items()
            if is_dataclass(component)
            for field in fields(component)
        }
        settings = {name: value for name, value in values.items() if not is_dataclass(value)}
        np.savez(buffer := io.BytesIO(), settings=json.dumps(settings), **arrays)
        return buffer.getvalue()

    @classmethod
    def deserialise(cls, data: bytes) -> Classifier:
        """Return the classifier whose `serialise` gave `data`."""
        with np.load(io.BytesIO(data)) as arrays:
            values = json.loads(arrays["settings"].item())
            for name, component_type in _COMPONENT_TYPES.items():
                if name not in values:
                    values[name] = component_type(
                        *(arrays[f"{name}.{field.name}"] for field in fields(component_type))
                    )
        return cls(**values)


def build_mixture_head(
    weights: FloatArray, bias: FloatArray, component_labels: IndexArray, label_count: int
) -> MixtureHead:
    """Return a head from components in any order. A label that has no component is masked."""
    missing_labels = np.setdiff1d(np.arange(label_count), component_labels)
    weights = np.pad(weights, ((0, 0), (0, len(missing_labels))))
    bias = np.pad(bias, (0, len(missing_labels)), constant_values=MASKED_LOGIT)
    component_labels = np.concatenate([component_labels, missing_labels])
    first_components = np.unique(component_labels, return_index=True)[1]
    order = np.concatenate([first_components, np.setdiff1d(np.arange(len(bias)), first_components)])
    return MixtureHead(weights[:, order], bias[order], component_labels[order])
