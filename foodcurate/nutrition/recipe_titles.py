"""Inference of a crawled recipe's class from its title and from the labels of its photos."""

import re

from foodcurate.core.classes import JUNK, ClassList, extract_match_tokens
from foodcurate.storage.recipes import CrawledRecipe

_SEGMENT_SEPARATOR = re.compile(r"[|:(\[]|\s[-\u2013\u2014/]\s")
_PREPOSITIONAL_PHRASE = re.compile(r"\s(?:with|without|for|in|on|from|using|by|served)\s.*", re.IGNORECASE)
_CONJUNCTION = re.compile(r"\sand\s|[&+]", re.IGNORECASE)
_STOP_WORDS = set(
    extract_match_tokens(
        "a an the my our recipe how to make at home homemade easy easiest quick simple best ever perfect "
        "classic authentic traditional basic plain restaurant style video no"
    )
)
# A recipe for one of these components is illustrated with the finished dish, but has other nutrients.
_COMPONENT_WORDS = set(
    extract_match_tokens(
        "batter dough crust base sauce chutney dip mix premix powder seasoning paste filling topping glaze"
    )
)


def infer_recipe_class(recipe: CrawledRecipe, classes: ClassList) -> str | None:
    """Return the one of `classes` that `recipe` is for, or None if that is ambiguous or contradicted."""
    labels = {classes.find_label(label) for label in recipe.labels} - {JUNK}
    segments = _SEGMENT_SEPARATOR.split(re.sub(r"(?i)^recipes? for\s", "", recipe.title[:300]))
    noun_phrases = [_PREPOSITIONAL_PHRASE.sub("", segment) for segment in segments]
    # "Spaghetti with meatballs" may be a class as a whole, but "Chutney for dosa" is not a dosa.
    exact_segments = [segment for segment in segments if _is_class_name(segment, classes)]
    subject = next(filter(classes.find_mentioned_classes, (*exact_segments, *noun_phrases)), "")
    subject_classes = classes.find_mentioned_classes(subject)
    candidates = labels | subject_classes
    if len(candidates) != 1 or (class_name := next(iter(candidates))) not in classes.aliases:
        return None
    assert class_name
    class_phrases = [extract_match_tokens(spelling) for spelling in classes.get_spellings(class_name)]
    class_tokens = {token for phrase in class_phrases for token in phrase}
    title_tokens = {*extract_match_tokens(noun_phrases[0]), *extract_match_tokens(subject)}
    if title_tokens & (_COMPONENT_WORDS - class_tokens):
        return None
    if labels:
        return class_name if subject_classes or not classes.find_mentioned_classes(recipe.title) else None
    if _is_class_name(subject, classes):
        return class_name
    if recipe.suggestions:
        return class_name if class_name in map(classes.find_label, recipe.suggestions) else None
    # The class must be the head noun: "Masala dosa" is a dosa, but "Apple pie" is not an apple.
    subject_tokens = _extract_content_tokens(subject)
    is_head_noun = any(subject_tokens[-len(phrase) :] == phrase for phrase in class_phrases)
    return class_name if is_head_noun and not _CONJUNCTION.search(subject) else None


def _extract_content_tokens(text: str) -> tuple[str, ...]:
    return tuple(
        token for token in extract_match_tokens(text) if token not in _STOP_WORDS and not token.isdecimal()
    )


def _is_class_name(text: str, classes: ClassList) -> bool:
    """Return whether `text` is the name or an alias of one of `classes`, ignoring stop words and numbers."""
    content_tokens = _extract_content_tokens(text)
    return any(
        _extract_content_tokens(spelling) == content_tokens
        for class_name in classes.find_mentioned_classes(text)
        for spelling in classes.get_spellings(class_name)
    )
