"""The class hierarchy, and matching of free text to class names."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from foodcurate.core.errors import FoodcurateError

OTHER_FOOD = "other_food"
JUNK = "junk"
RESERVED_LABELS = {OTHER_FOOD: ("none of these",), JUNK: ("not food",)}  # Each label with its aliases.
MAX_CLASSES = 5_000
MAX_NAME_LENGTH = 80
MAX_DEPTH = 8


def normalise_name(name: str) -> str:
    """Return the lookup key of `name`, which is equal for `Butter Naan`, `butter_naan` and `butter-naan`."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


class _SeparatorTable(dict[int, str]):
    """A lazy `str.translate` table that maps everything but letters, marks and numbers to a space.

    A regular expression with `\\w` would split Devanagari words at their vowel signs.
    """

    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        return self.setdefault(code_point, character if unicodedata.category(character)[0] in "LMN" else " ")


_SEPARATOR_TABLE = _SeparatorTable()
_LATIN_ACCENTS = re.compile("[\u0300-\u036f]")


def split_words(text: str) -> list[str]:
    """Return the case-folded words of `text`."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_SEPARATOR_TABLE).split()


def strip_accents(text: str) -> str:
    """Return `text` without Latin accents."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def extract_accented_tokens(text: str) -> tuple[str, ...]:
    """Return the case-folded words of `text`, without a plural s."""
    return tuple([word.removesuffix("s") if len(word) > 3 else word for word in split_words(text)])


def extract_match_tokens(text: str) -> tuple[str, ...]:
    """Return `extract_accented_tokens` without Latin accents. Two dishes can have the same tokens."""
    return extract_accented_tokens(strip_accents(text))


class ClassList:
    """Ordered class names with their aliases and parents. A class with children is a group, not a label.

    `names` and `aliases` hold only the leaf classes. `groups` maps each group to its leaf descendants.
    `former_names` resolve in `find_label` and `find_label_or_group` only, and only if no class uses them.
    """

    def __init__(
        self,
        aliases: Mapping[str, Sequence[str]],
        parents: Mapping[str, str] | None = None,
        former_names: Mapping[str, Sequence[str]] | None = None,
        descriptions: Mapping[str, str] | None = None,
    ) -> None:
        if len(aliases) > MAX_CLASSES:
            raise FoodcurateError(f"There are {len(aliases):,} classes, and the limit is {MAX_CLASSES:,}.")
        self._names_by_key: dict[str, str] = {}
        for label, label_aliases in RESERVED_LABELS.items():
            self._names_by_key |= {normalise_name(spelling): label for spelling in (label, *label_aliases)}
        for name in aliases:
            for spelling in (name, *aliases[name]):
                self._register_spelling(spelling, name)
        self._names_by_former_key = self._index_former_names(former_names or {})
        self.parents = {name: self._resolve_parent(name, parent) for name, parent in (parents or {}).items()}
        self.groups: dict[str, list[str]] = {group: [] for group in self.parents.values()}
        for name in aliases:
            for group in self.get_ancestors(name):
                self.groups[group] += [] if name in self.groups else [name]
        self.aliases = {name: tuple(aliases[name]) for name in aliases if name not in self.groups}
        self.names = list(self.aliases)
        self.descriptions = {name: text for name, text in (descriptions or {}).items() if text.strip()}
        # By unaccented phrase, the class of each accented phrase.
        self._names_by_phrase: dict[tuple[str, ...], dict[tuple[str, ...], str]] = {}
        for name in self.names:
            for tokens in map(extract_accented_tokens, self.get_spellings(name)):
                self._names_by_phrase.setdefault(tuple(map(strip_accents, tokens)), {})[tokens] = name
        self._phrases_by_first_token: dict[str, list[tuple[str, ...]]] = {}  # Longest phrase first.
        for phrase in sorted(filter(None, self._names_by_phrase), key=len, reverse=True):
            self._phrases_by_first_token.setdefault(phrase[0], []).append(phrase)

    def get_ancestors(self, name: str) -> list[str]:
        """Return the groups that contain the class `name`, nearest first."""
        lineage = [name]
        while parent := self.parents.get(lineage[-1]):
            if parent in lineage:
                raise FoodcurateError(f"{parent!r} cannot be nested under itself.")
            if len(lineage) > MAX_DEPTH:
                raise FoodcurateError(f"{name!r} is nested more than {MAX_DEPTH} deep.")
            lineage.append(parent)
        return lineage[1:]

    def get_spellings(self, name: str) -> tuple[str, ...]:
        """Return the class `name` followed by its aliases."""
        return (name, *self.aliases[name])

    def find_label(self, text: str) -> str | None:
        """Return the leaf class or reserved label that `text` names, or None."""
        name = self.find_label_or_group(text)
        return None if name in self.groups else name

    def find_label_or_group(self, text: str) -> str | None:
        """Return the leaf class, group or reserved label that `text` names, or None."""
        key = normalise_name(text)
        return self._names_by_key.get(key) or self._names_by_former_key.get(key)

    def is_ambiguous_without_accents(self, spelling: str) -> bool:
        """Return whether several classes have a name or alias that equals `spelling` but for accents."""
        return len(set(self._names_by_phrase.get(extract_match_tokens(spelling), {}).values())) > 1

    def describe_unknown_names(self, names: Iterable[str]) -> str:
        """Format up to ten of `names` for an error message, each with the most similar classes."""
        unique_names = list(dict.fromkeys(names))
        descriptions = []
        for name in unique_names[:10]:
            if leaves := self.groups.get(self.find_label_or_group(name) or ""):
                descriptions.append(f"{name!r} (a group of: {', '.join(leaves[:5])})")
                continue
            close_keys = difflib.get_close_matches(normalise_name(name), self._names_by_key, n=3, cutoff=0.5)
            close_names = ", ".join(dict.fromkeys(self._names_by_key[key] for key in close_keys))
            descriptions.append(f"{name!r} (nearest: {close_names})" if close_keys else repr(name))
        omitted_count = len(unique_names) - len(descriptions)
        return ", ".join(descriptions) + (f" and {omitted_count} more" if omitted_count else "")

    def find_mentioned_classes(self, text: str) -> set[str]:
        """Return the classes whose name or alias occurs as whole words in `text`, such as a title or URL.

        The longest match wins: "Aloo paratha" does not also count as paratha. Accents must agree, unless
        `text` or the name has none and only one class fits.
        """
        accented_tokens, class_names, match_end = extract_accented_tokens(text), set(), 0
        tokens = tuple(map(strip_accents, accented_tokens))
        for index, token in enumerate(tokens):
            for phrase in self._phrases_by_first_token.get(token, ()):
                end = index + len(phrase)
                if index < match_end or tokens[index:end] != phrase:
                    continue
                names_by_tokens = self._names_by_phrase[phrase]
                candidates = set(names_by_tokens.values())
                if name := names_by_tokens.get(accented_tokens[index:end]):
                    class_names.add(name)
                elif len(candidates) == 1 and (tokens == accented_tokens or phrase in names_by_tokens):
                    class_names |= candidates
                elif tokens != accented_tokens:
                    continue  # Other accents make it another word, so a shorter phrase may still match.
                match_end = end
        return class_names

    @staticmethod
    def _index_former_names(former_names: Mapping[str, Sequence[str]]) -> dict[str, str]:
        names_by_key: dict[str, str] = {}
        for name, spellings in former_names.items():
            for spelling in spellings:
                if (other_name := names_by_key.setdefault(normalise_name(spelling), name)) != name:
                    raise FoodcurateError(
                        f"{spelling!r} is a former name of both {other_name!r} and {name!r}. "
                        "Keep it for one of them."
                    )
        names_by_key.pop("", None)
        return names_by_key

    def _register_spelling(self, spelling: str, class_name: str) -> None:
        key = normalise_name(spelling)
        if not key or len(spelling) > MAX_NAME_LENGTH or not _is_single_line(spelling):
            raise FoodcurateError(
                f"{spelling[:100]!r} cannot name a class: use one line of 1 to {MAX_NAME_LENGTH} characters."
            )
        registered_name = self._names_by_key.setdefault(key, class_name)
        if registered_name in RESERVED_LABELS:
            raise FoodcurateError(
                f"{spelling!r} is a reserved label that every project has. Remove it from the classes."
            )
        if registered_name != class_name:
            raise FoodcurateError(
                f"{spelling!r} names both {registered_name!r} and {class_name!r}. Keep it for one of them."
            )

    def _resolve_parent(self, class_name: str, raw_parent: str) -> str:
        parent = self.find_label_or_group(raw_parent)
        if parent is None or parent in RESERVED_LABELS:
            raise FoodcurateError(
                f"The parent of {class_name!r}, {raw_parent!r}, is not a class. Add it first."
            )
        return parent


def _is_single_line(text: str) -> bool:
    return all(unicodedata.category(character) not in ("Cc", "Cs", "Zl", "Zp") for character in text)
