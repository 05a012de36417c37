"""Text prototypes for zero-shot classification: prompt-ensembled embeddings of class names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray, l2_normalise
from foodcurate.core.classes import ClassList, extract_match_tokens, normalise_name
from foodcurate.models import vocabulary
from foodcurate.models.embedders import embed_texts

PROMPT_TEMPLATES = ("{}", "a photo of {}, a type of food.")
GENERIC_FOOD_NAMES = ("food", "a dish", "a meal", "some other dish")
MIN_SYNONYM_SIMILARITY = 0.93  # Cosine similarity from which two names count as the same dish.


@dataclass(frozen=True)
class TextPrototypes:
    """Text embeddings of the project's classes, of food in general, and of the vocabulary's dishes."""

    classes: FloatArray  # (class_count, embedding_dim): each class's own name.
    generic_food: FloatArray  # (embedding_dim,)
    vocabulary_dishes: FloatArray  # (dish_count, embedding_dim)
    alternatives: Sequence[tuple[int, FloatArray]] = ()  # Each alias and description, with its class index.
    subtype_indices: Sequence[int] = ()  # The rows of `vocabulary_dishes` that belong to some class.

    @cached_property
    def texts(self) -> FloatArray:
        """The rows of `classes`, then the vectors of `alternatives`."""
        return np.vstack([self.classes, *(vector for _, vector in self.alternatives)])

    @cached_property
    def text_classes(self) -> IndexArray:
        """The class index of each row of `texts`."""
        return np.array([*range(len(self.classes)), *(index for index, _ in self.alternatives)], np.intp)

    def compute_class_similarities(self, embeddings: FloatArray) -> FloatArray:
        """Return the similarity of each of `embeddings` to the best-matching text of each class."""
        similarities: FloatArray = embeddings @ self.classes.T
        for class_index, vector in self.alternatives:
            similarities[..., class_index] = np.maximum(similarities[..., class_index], embeddings @ vector)
        return similarities

    def select_distractors(self, *, include_subtypes: bool = True) -> FloatArray:
        """Return the rows of `vocabulary_dishes` that are not synonyms of a class."""
        is_distinct = (self.vocabulary_dishes @ self.texts.T).max(axis=1) < MIN_SYNONYM_SIMILARITY
        is_distinct[list(self.subtype_indices)] &= include_subtypes
        return np.asarray(self.vocabulary_dishes[is_distinct])


def embed_names(model_name: str, names: Sequence[str]) -> FloatArray:
    """Return a unit vector for each of `names`: its mean text embedding over `PROMPT_TEMPLATES`."""
    prompts = [template.format(normalise_name(name)) for name in names for template in PROMPT_TEMPLATES]
    embeddings = embed_texts(model_name, prompts).reshape(len(names), len(PROMPT_TEMPLATES), -1)
    return l2_normalise(embeddings.mean(axis=1))


def build_text_prototypes(model_name: str, classes: ClassList) -> TextPrototypes:
    """Return the prototypes of `classes`, with a separate vector for each name, alias and description."""
    alternatives = [
        (class_index, text)
        for class_index, name in enumerate(classes.names)
        for text in (*classes.aliases[name], classes.descriptions.get(name))
        if text
    ]
    texts = [*classes.names, *(text for _, text in alternatives), *GENERIC_FOOD_NAMES]
    embeddings = dict(zip(texts, embed_names(model_name, texts), strict=True))
    dish_names, dish_embeddings = _embed_vocabulary_dishes(model_name)
    return TextPrototypes(
        classes=np.array([embeddings[name] for name in classes.names]),
        generic_food=l2_normalise(np.sum([embeddings[name] for name in GENERIC_FOOD_NAMES], axis=0)),
        vocabulary_dishes=dish_embeddings,
        alternatives=[(class_index, embeddings[text]) for class_index, text in alternatives],
        subtype_indices=find_subtypes(classes, dish_names),
    )


def find_subtypes(classes: ClassList, dish_names: Sequence[str]) -> list[int]:
    """Return the indices of the `dish_names` that end in the name or an alias of one of `classes`.

    "egg curry" is a subtype of "curry", but "apple pie" is not one of "apple".
    """
    spellings = {extract_match_tokens(text) for name in classes.names for text in classes.get_spellings(name)}
    return [
        dish_index
        for dish_index, tokens in enumerate(map(extract_match_tokens, dish_names))
        if any(tokens[start:] in spellings for start in range(len(tokens)))
    ]


@lru_cache(maxsize=1)
def _embed_vocabulary_dishes(model_name: str) -> tuple[list[str], FloatArray]:
    dish_names = vocabulary.load_dish_names()
    return dish_names, embed_names(model_name, dish_names)
