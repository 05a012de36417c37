"""The paths, locks and transactions of a project directory."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from foodcurate.core.config import Config, load_config, write_config
from foodcurate.core.errors import DiskError, FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.storage import class_sync
from foodcurate.storage.catalog import Catalog, open_transaction
from foodcurate.storage.locks import acquire_file_lock, try_acquire_file_locks

CONFIG_NAME, CATALOG_NAME = "foodcurate.toml", "catalog.duckdb"
RESERVED_NAMES = (CATALOG_NAME, "photos", "thumbnails", "embeddings", "models", "exports", "unrecorded")
ORIGINALS_GLOB = f"photos/??/{'[0-9a-f]' * 64}"
RUNS_DIRECTORY_NAME = "runs"


class Workspace:
    """An existing project directory."""

    def __init__(self, project_directory: Path) -> None:
        self.project_directory = project_directory = project_directory.expanduser().resolve()
        self.config_path = project_directory / CONFIG_NAME
        self.catalog_path = project_directory / CATALOG_NAME
        self.unrecorded_directory = project_directory / "unrecorded"
        self.remote_job_directory = project_directory / ".remote-job"  # While `run` retrains elsewhere.
        self.comparison_directory = project_directory / "comparison"
        self.comparison_runs_directory = self.comparison_directory / RUNS_DIRECTORY_NAME
        if not self.config_path.is_file():
            raise FoodcurateError(
                f"{project_directory} is not a project: it has no {CONFIG_NAME}. Name one with "
                "`foodcurate -p DIR`, or start one with `foodcurate init DIR --classes dosa,idli`."
            )
        if not self.catalog_path.exists() and any(project_directory.glob(ORIGINALS_GLOB)):
            raise FoodcurateError(
                f"{self.catalog_path} is missing, and with it the labels. Put it back, or use a backup."
            )

    @classmethod
    def create(cls, project_directory: Path, config: Config) -> Workspace:
        """Write `config` and an empty catalog into `project_directory`, and return its workspace."""
        project_directory = project_directory.expanduser().resolve()
        if project_directory.is_file():
            raise FoodcurateError(f"{project_directory} is a file. Name a new folder.")
        if (project_directory / CONFIG_NAME).exists():
            raise FoodcurateError(
                f"{project_directory} is a project already. Edit its {CONFIG_NAME}, or name a new folder."
            )
        for name in RESERVED_NAMES:
            if (path := project_directory / name).exists():
                raise FoodcurateError(f"A project needs the name {path} for itself. Name a new folder.")
        write_config(project_directory / CONFIG_NAME, config)
        workspace = cls(project_directory)
        try:
            with workspace.write():
                return workspace
        except BaseException:  # A partly created project could be neither opened nor created again.
            for path in (workspace.config_path, *project_directory.glob(f"{CATALOG_NAME}*")):
                path.unlink()
            raise

    def load_config(self) -> Config:
        """Read foodcurate.toml. It is read on every call, since users edit it while the UI runs."""
        self.check_project_exists()
        return load_config(self.config_path)

    @contextmanager
    def read(self) -> Iterator[Catalog]:
        """Open a read-only transaction. It blocks all others, so keep it short, and never nest two.

        Like `write`, it first applies any edit of the classes in foodcurate.toml to the catalog.
        """
        with self._open_transaction(write=False) as catalog:
            if not self._has_unsynced_classes(catalog):
                yield catalog
                return
        with suppress(DiskError), self.write():  # A read-only project is read as it is.
            pass
        with self._open_transaction(write=False) as catalog:
            yield catalog

    @contextmanager
    def write(self) -> Iterator[Catalog]:
        """Open a writable transaction, which blocks as `read` does. It is durable once the block ends."""
        with self._open_transaction(write=True) as catalog:
            if self._has_unsynced_classes(catalog):
                class_sync.sync_classes(catalog, self.config_path)
            yield catalog

    @contextmanager
    def acquire_lock(self, job_name: str, *, quiet: bool = False, read_only: bool = False) -> Iterator[None]:
        """Hold the lock of `job_name` for the block, waiting for any other process or thread that has it.

        A wait of over a second is logged unless `quiet`. With `read_only`, no write permission is needed.
        """
        with ExitStack() as stack:
            try:
                stack.enter_context(
                    acquire_file_lock(self._get_lock_path(job_name), timeout=1, read_only=read_only)
                )
            except Timeout:
                if not quiet:
                    log_message(f"Waiting for another {job_name} in this project to finish.")
                stack.enter_context(acquire_file_lock(self._get_lock_path(job_name), read_only=read_only))
            yield

    def try_acquire_locks(self, *job_names: str) -> AbstractContextManager[bool]:
        """Yield whether none of `job_names` is running. If so, none starts until the block ends."""
        return try_acquire_file_locks([self._get_lock_path(job_name) for job_name in job_names])

    def delete_lock(self, job_name: str) -> None:
        """Delete the released lock file of `job_name`, a name that will not be locked again."""
        with suppress(OSError, FoodcurateError):
            self._get_lock_path(job_name).unlink()

    def check_project_exists(self) -> None:
        """Raise if the project directory was moved or deleted, so that a write does not recreate it."""
        if not self.config_path.exists():
            raise FoodcurateError(
                f"{self.project_directory} was moved or deleted while in use. "
                "Run this again with `foodcurate -p DIR`, where it now is."
            )

    def get_original_path(self, photo_id: str) -> Path:
        """Return the path of the original file of `photo_id`."""
        return build_original_path(self.project_directory, photo_id)

    def format_original_path(self, photo_id: str) -> str:
        """Return `get_original_path` as a string, for loops in which constructing a `Path` is too slow."""
        return f"{self.project_directory}/photos/{photo_id[:2]}/{photo_id}"

    def get_thumbnail_path(self, photo_id: str) -> Path:
        """Return the path of the thumbnail of `photo_id`."""
        return build_thumbnail_path(self.project_directory, photo_id)

    def get_model_directory(self, model_number: int) -> Path:
        """Return the directory of the model with `model_number`."""
        return self.project_directory / "models" / f"{model_number:04d}"

    def get_export_directory(self, export_number: int) -> Path:
        """Return the directory of the export with `export_number`."""
        return self.project_directory / "exports" / f"{export_number:04d}"

    def find_last_export_number(self) -> int:
        """Return the highest number in exports/, or 0 if there is none."""
        names = (path.name for path in self.project_directory.glob("exports/*"))
        return max((int(name) for name in names if name.isdecimal()), default=0)

    def build_corrupt_photo_error(self, photo_id: str, cause: Exception) -> FoodcurateError:
        """Return the error to raise when `cause` prevents decoding the stored `photo_id`."""
        return FoodcurateError(
            f"The stored photo {self.get_original_path(photo_id)} is damaged: {cause}. "
            "Run `foodcurate check`, which puts it back or sets it aside."
        )

    def _open_transaction(self, *, write: bool) -> AbstractContextManager[Catalog]:
        return open_transaction(self.catalog_path, self._get_lock_path("catalog"), write=write)

    def _has_unsynced_classes(self, catalog: Catalog) -> bool:
        try:
            config = self.load_config()
        except FoodcurateError:  # `check` and `backup` must open the catalog even if the file is invalid.
            return False
        return not class_sync.is_synced(catalog, config)

    def _get_lock_path(self, lock_name: str) -> Path:
        self.check_project_exists()
        return self.project_directory / ".locks" / lock_name


def build_original_path(project_directory: Path, photo_id: str) -> Path:
    """Return the path of the original of `photo_id` in `project_directory`, which may be a backup."""
    return project_directory / f"photos/{photo_id[:2]}/{photo_id}"


def build_thumbnail_path(project_directory: Path, photo_id: str) -> Path:
    """Return the path of the thumbnail of `photo_id` in `project_directory`, which may be a backup."""
    return project_directory / f"thumbnails/{photo_id[:2]}/{photo_id}.jpg"
