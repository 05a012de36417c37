"""Option values that the Python API and the CLI share."""

from typing import Literal, get_args

from foodcurate.core.errors import FoodcurateError

# Plain aliases, because Typer, pydantic and `get_args` read them at run time.
Device = Literal["auto", "cuda", "mps", "cpu"]
ReviewQueue = Literal["disagreements", "sent-back", "suspects"]
Role = Literal["annotator", "admin"]
Split = Literal["train", "val", "test"]
UnknownClasses = Literal["fail", "add", "unlabelled", "other-food"]
UnknownLabels = Literal["skip", "other-food", "fail"]  # For `evaluate`, which adds no class.


def validate_choice(option_name: str, value: str, choices: object) -> None:
    """Raise `FoodcurateError` unless `value` is a member of the `Literal` type `choices`."""
    allowed_values = get_args(choices)
    if value not in allowed_values:
        raise FoodcurateError(f"{option_name} cannot be {value!r}. Choose from: {', '.join(allowed_values)}.")
