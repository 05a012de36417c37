"""Matching licences against the kinds and names that `--licence` takes."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.licences import Licence, parse_licence

LICENCE_PREDICATES: dict[str, Callable[[Licence], bool]] = {
    "open": attrgetter("is_open"),
    "commercial": attrgetter("allows_commercial_use"),
    "shareable": attrgetter("allows_redistribution"),
    "unknown": lambda licence: not licence.is_known,
}


def resolve_licence_filter(requested_licences: Sequence[str], raw_licences: set[str]) -> set[str]:
    """Return the `raw_licences` that match a kind, name or family in `requested_licences`."""
    if not requested_licences:
        return raw_licences
    licences = {raw_licence: parse_licence(raw_licence) for raw_licence in raw_licences}
    allowed_licences = set()
    for text in requested_licences:
        if predicate := LICENCE_PREDICATES.get(text.casefold()):
            matches = {raw_licence for raw_licence, licence in licences.items() if predicate(licence)}
        else:
            requested_licence = parse_licence(text)
            matches = {
                raw_licence
                for raw_licence, licence in licences.items()
                if requested_licence.name in (licence.name, licence.family)
            }
            if not matches and not requested_licence.is_known:
                raise FoodcurateError(
                    f"No photo has the licence {text!r}. Choose from: {', '.join(LICENCE_PREDICATES)}, "
                    'or a name such as CC0, "CC BY" or CC-BY-SA-4.0.'
                )
        allowed_licences |= matches
    return allowed_licences
