"""The `Project` methods that verify, repair and back up a project."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foodcurate.api.base import ProjectBase, resolve_path

if TYPE_CHECKING:
    from foodcurate.workflows.recovery.results import BackupResult, CheckResult


class RecoveryMixin(ProjectBase):
    """Integrity checks and backups."""

    def check(self, sources: str | Path | Sequence[str | Path] = (), *, dry_run: bool = False) -> CheckResult:
        """Verify every file, rebuild derived data, and return the repairs and the remaining problems.

        The directories `sources` are also searched for lost photos. With `dry_run`, nothing is changed.
        """
        from foodcurate.workflows.recovery.check import check_project

        directories = [sources] if isinstance(sources, str | Path) else sources
        return check_project(self.workspace, list(map(resolve_path, directories)), dry_run=dry_run)

    def backup(self, out: str | Path) -> BackupResult:
        """Copy a consistent snapshot to `out`, or update the backup there, and return what it contains."""
        from foodcurate.workflows.recovery.backup import back_up_project

        return back_up_project(self.workspace, resolve_path(out))
