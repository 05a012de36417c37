"""Detects damage in a project's files other than its catalog and photos, for `check` and `backup`."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from foodcurate.core.errors import FoodcurateError
from foodcurate.export.export_registry import load_export_registry
from foodcurate.export.versions import get_versions_directory, verify_version
from foodcurate.labelling.accounts import Accounts
from foodcurate.nutrition.store import NUTRITION_FILE_NAME, load_store
from foodcurate.storage import curation, forgotten, pipeline_state
from foodcurate.storage.vectors import VectorFile, list_vector_files
from foodcurate.storage.workspace import Workspace

EMBEDDING_BATCH_SIZE = 16_384


def find_damaged_files(workspace: Workspace, paths: Iterable[Path]) -> dict[Path, str]:
    """Load each of `paths` in `workspace`, and return an error message for each that fails."""
    accounts, versions_directory = Accounts(workspace), get_versions_directory(workspace)
    loaders: dict[Path, Callable[[], object]] = {
        workspace.config_path: workspace.load_config,
        accounts.path: accounts.all,
        workspace.project_directory / NUTRITION_FILE_NAME: partial(load_store, workspace),
        versions_directory / "written.json": partial(load_export_registry, workspace),
        **{file.path: partial(_verify_vector_file, file) for file in list_vector_files(workspace)},
    }
    messages = {}
    for path in paths:
        try:
            if path in loaders:
                loaders[path]()
            elif path.match("*.jsonl.gz"):
                verify_version(workspace, int(path.name.partition(".")[0]))
            else:
                _verify_model_file(path)
        except FoodcurateError as error:
            messages[path] = str(error)
    return messages


def find_corrupt_embeddings(embedding_file: VectorFile) -> set[int]:
    """Return the indices of the rows whose L2 norm is not 1, such as zeroed or overwritten rows."""
    embeddings, corrupt_indices = embedding_file.read_vectors(), set()
    for start in range(0, len(embeddings), EMBEDDING_BATCH_SIZE):
        with np.errstate(invalid="ignore"):
            batch = np.asarray(embeddings[start : start + EMBEDDING_BATCH_SIZE], np.float32)
            norms = np.linalg.norm(batch, axis=1)
        corrupt_indices.update((start + np.flatnonzero(~np.isclose(norms, 1, atol=0.01))).tolist())
    return corrupt_indices


def _verify_vector_file(vector_file: VectorFile) -> None:
    workspace = vector_file.workspace
    with workspace.read() as catalog:
        committed_count, _ = pipeline_state.get_vector_shape_entry(vector_file.model_name).load(catalog)
        is_embedding_file = vector_file.model_name == pipeline_state.ANALYSIS_EMBEDDER.load(catalog)
        zeroed_indices = {*forgotten.load_tombstones(catalog), *curation.find_unreadable_photos(catalog)}
    if vector_file.read_shape()[0] < committed_count or (
        is_embedding_file and find_corrupt_embeddings(vector_file) - zeroed_indices
    ):
        raise FoodcurateError(f"{vector_file.path} is damaged: it has missing or corrupt rows.")


def _verify_model_file(path: Path) -> None:
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            import safetensors

            safetensors.safe_open(path, "numpy")  # Checks the header against the file's size.
        elif path.suffix == ".onnx":
            import onnx

            onnx.checker.check_model(path)
        elif not path.stat().st_size:
            raise ValueError("it is empty")
    except Exception as error:  # Each library has its own exception type.
        raise FoodcurateError(f"{path} is damaged ({str(error).splitlines()[0]}).") from error
