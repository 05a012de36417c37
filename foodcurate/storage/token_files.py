"""Where a project caches the tokens that enter its embedder's last layers: one file for each photo."""

from collections.abc import Iterable
from pathlib import Path

from foodcurate.core.files import PARTIAL_FILE_GLOB
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

TOKEN_DIRECTORY_GLOB = "embeddings/*/tokens"


def get_token_directory(workspace: Workspace, embedder_name: str) -> Path:
    """Return the directory of the tokens of `embedder_name`. It is safe to delete, and is not backed up."""
    return VectorFile(workspace, embedder_name).directory / "tokens"


def erase_tokens(workspace: Workspace, photo_ids: Iterable[str]) -> None:
    """Delete the tokens of `photo_ids` for every embedder, and any file that a killed write left."""
    file_names = [f"{photo_id}.npy" for photo_id in photo_ids]
    for directory in workspace.project_directory.glob(TOKEN_DIRECTORY_GLOB):
        for path in (*map(directory.joinpath, file_names), *directory.glob(PARTIAL_FILE_GLOB)):
            path.unlink(missing_ok=True)
