"""Embedders that the user runs. Their vectors arrive through `Project.import_embeddings`."""

from typing import NoReturn

from foodcurate.core.errors import FoodcurateError

EXTERNAL_PREFIX = "external/"


def is_external_embedder(model_name: str) -> bool:
    """Return whether the user supplies the vectors of `model_name`."""
    return model_name.startswith(EXTERNAL_PREFIX)


def load_external_embedder(model_name: str) -> NoReturn:
    """Raise, since foodcurate cannot run `model_name`."""
    raise FoodcurateError(
        f"This needs new vectors from {model_name}, which foodcurate cannot run. For photos in the project, "
        "pass theirs to `Project.import_embeddings`. "
        "For anything else, change curate.embedder in foodcurate.toml."
    )
