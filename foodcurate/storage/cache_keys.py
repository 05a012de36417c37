"""Cache keys that show whether curation and suggestions are up to date. Cheap to import and to compute."""

import hashlib
import json

from foodcurate.core.config import Config
from foodcurate.storage import labels, photos, pipeline_state
from foodcurate.storage.catalog import Catalog


def compute_curation_cache_key(catalog: Catalog, config: Config) -> list[object]:
    """Return the values in `catalog` and `config` that the result of curation depends on."""
    totals = photos.load_totals(catalog)
    return [
        totals.photos,
        totals.origins,
        config.curate.embedder,
        config.curate.keep,
        pipeline_state.OVERRIDE_COUNT.load(catalog),
    ]


def is_curated(catalog: Catalog, config: Config) -> bool:
    """Return whether the last curation ran on the current photos and `config`."""
    return pipeline_state.CURATION_CACHE_KEY.load(catalog) == compute_curation_cache_key(catalog, config)


def compute_model_fingerprint(catalog: Catalog, config: Config) -> str:
    """Return a digest of the inputs of suggestions, other than the photos."""
    return _compute_digest(
        config.class_list.aliases,
        config.class_list.descriptions,
        config.class_list.parents,
        config.curate.embedder,
        labels.get_log_length(catalog),
        pipeline_state.PROMOTED_MODELS.load_json(catalog),
        pipeline_state.OVERRIDE_COUNT.load(catalog),
    )


def compute_suggestion_cache_key(catalog: Catalog, config: Config) -> str:
    """Return a digest of all inputs of suggestions."""
    return _compute_digest(
        compute_model_fingerprint(catalog, config), pipeline_state.CURATION_CACHE_KEY.load(catalog)
    )


def _compute_digest(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
