"""The `Project` methods that make releases and recheck the sources of exported photos."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from foodcurate.api.base import ProjectBase, to_list

if TYPE_CHECKING:
    from foodcurate.workflows.recheck import RecheckResult
    from foodcurate.workflows.release.run import ReleaseResult


class ReleasesMixin(ProjectBase):
    """Releases, and the upkeep of what has been published."""

    def create_release(
        self,
        name: str,
        *,
        leave_out_disputed: bool = False,
        new_benchmark: bool = False,
        format: str = "folders",
        licences: str | Sequence[str] = (),
        machine_labels: bool = False,
        exclude_columns: str | Sequence[str] = (),
        title: str | None = None,
        creator: str | None = None,
        url: str | None = None,
    ) -> ReleaseResult:
        """Write releases/`name`, with dataset/, model.onnx and CHANGES.md, and return what changed.

        It refuses while labels are in dispute, unless `leave_out_disputed`. The first release freezes its
        test photos, and `new_benchmark` freezes this one's instead. `format`, `licences`, `machine_labels`,
        `exclude_columns`, `creator` and `url` are as for `export`, and `title` is that method's `name`.
        """
        from foodcurate.core.photo_filter import list_values, split_comma_separated
        from foodcurate.export.options import ExportOptions
        from foodcurate.workflows.release.run import create_release

        options = ExportOptions(
            licences=split_comma_separated(licences),
            machine_labels=machine_labels,
            name=f"{title or 'Food photos'}, release {name}",
            excluded_columns=list_values(exclude_columns),
            creator=creator,
            url=url,
        )
        return create_release(
            self.workspace,
            name,
            format,
            options,
            leave_out_disputed=leave_out_disputed,
            new_benchmark=new_benchmark,
        )

    def recheck_sources(
        self,
        source: str | None = None,
        *,
        urls: str | Sequence[str] = (),
        limit: int | None = None,
        delay: float | None = None,
        contact: str | None = None,
    ) -> RecheckResult:
        """Revisit the sources of exported photos. Return those that have gone, opted out or changed licence.

        Opt-outs are left out of training and of later exports. `source` and the sites in `urls` narrow the
        check, and `limit` takes the origins that were seen longest ago. `delay` and `contact` are as for
        `crawl`.
        """
        from foodcurate.workflows.recheck import recheck_sources

        return recheck_sources(
            self.workspace, source, urls=to_list(urls), limit=limit, delay=delay, contact=contact
        )
