"""`Project`, which has one method for each command of the CLI."""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foodcurate.api.arrays import ArraysMixin
from foodcurate.api.base import resolve_path
from foodcurate.api.classes import ClassListMixin
from foodcurate.api.classifier import ClassifierMixin
from foodcurate.api.crawl import CrawlMixin
from foodcurate.api.curation import CurationMixin
from foodcurate.api.datasets import DatasetsMixin
from foodcurate.api.evaluation import EvaluationMixin
from foodcurate.api.experiments import ExperimentsMixin
from foodcurate.api.labelling import LabellingMixin
from foodcurate.api.nutrition import NutritionMixin
from foodcurate.api.pipeline import PipelineMixin
from foodcurate.api.recovery import RecoveryMixin
from foodcurate.api.releases import ReleasesMixin
from foodcurate.api.undo import UndoMixin
from foodcurate.core.photo_filter import PhotoFilter

if TYPE_CHECKING:
    from foodcurate.workflows.status import ProjectStatus
    from foodcurate_ui.server import Server


class Project(
    ClassListMixin,
    DatasetsMixin,
    ArraysMixin,
    CrawlMixin,
    PipelineMixin,
    CurationMixin,
    LabellingMixin,
    ClassifierMixin,
    EvaluationMixin,
    NutritionMixin,
    ExperimentsMixin,
    RecoveryMixin,
    ReleasesMixin,
    UndoMixin,
):
    """The project in the directory `root`. Several processes may open the same one."""

    def __repr__(self) -> str:
        return f"Project({str(self.root)!r})"

    @classmethod
    def init(
        cls, root: str | Path, classes: str | Path | Sequence[str], *, embedder: str | None = None
    ) -> Project:
        """Create and return a project in the directory `root`, which embeds with the model `embedder`.

        `classes` is a list, "a,b,c", a text or CSV file, or the name of a preset.
        """
        from foodcurate.ingestion.class_definitions import build_initial_config
        from foodcurate.storage.workspace import Workspace

        return cls(Workspace.create(Path(root), build_initial_config(classes, embedder)).project_directory)

    @classmethod
    def from_folder(
        cls, folder: str | Path, root: str | Path, *, classes: str | None = None, embedder: str | None = None
    ) -> Project:
        """Return a project in `root` with the photos of `folder`, labelled by their subdirectories.

        Subdirectories that are not in `classes` are labelled as other food. `embedder` is a model name.
        """
        from foodcurate.experiments.directory_project import create_directory_project

        workspace = create_directory_project(resolve_path(folder), resolve_path(root), classes, embedder)
        return cls(workspace.project_directory)

    @classmethod
    def demo(cls, root: str | Path = "foodcurate-demo", *, photos: str | Path | None = None) -> Project:
        """Run the whole pipeline in `root`, and return the project with some photos left to label.

        It uses the directory `photos`, or else synthetic images.
        """
        from foodcurate.api.demo.run import run_demo

        return run_demo(cls, Path(root), Path(photos) if photos else None)

    def ui(
        self,
        *,
        host: str = "127.0.0.1",
        port: int | None = None,
        annotator: str | None = None,
        certificate: str | Path | None = None,
        key: str | Path | None = None,
        plain_http: bool = False,
    ) -> Server:
        """Start the labelling app on `host` and `port`, and return a server with `url`, `wait` and `close`.

        It returns at once, and a notebook shows the server as a link. Without accounts, labels are attributed
        to `annotator`. The PEM files `certificate` and `key` enable HTTPS. Off loopback, a self-signed
        certificate is the default, unless `plain_http` is set.
        """
        from foodcurate_ui.server import start_server

        return start_server(
            self.root,
            host=host,
            port=port,
            annotator=annotator,
            certificate=certificate,
            key=key,
            plain_http=plain_http,
        )

    def status(self) -> ProjectStatus:
        """Return the counts by state, split and class, the current model and the recommended next command."""
        from foodcurate.workflows.status import compute_status

        return compute_status(self.workspace)

    def list(self, *, held_out_suggestions: bool = False, **filters: Any) -> builtins.list[dict[str, Any]]:
        """Return a row for each photo that matches `filters`, in the order in which they were added.

        `filters` are the fields of `PhotoFilter`. An unlabelled validation or test photo has a suggestion
        only with `held_out_suggestions`.
        """
        from foodcurate.api.notebook import PhotoRows

        return PhotoRows(self.rows(held_out_suggestions=held_out_suggestions, **filters), self.workspace)

    def rows(self, *, held_out_suggestions: bool = False, **filters: Any) -> Iterator[dict[str, Any]]:
        """Return an iterator over the rows of `list`, read in batches so that they need not fit in memory.

        `held_out_suggestions` and `filters` are as for `list`.
        """
        from foodcurate.storage.listing import iter_listing_rows

        photo_filter = PhotoFilter.from_keywords(filters)
        return iter_listing_rows(self.workspace, photo_filter, held_out_suggestions=held_out_suggestions)
