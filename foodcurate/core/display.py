"""The base class of the results that a notebook shows as their reports."""

from pkgutil import resolve_name

_RENDERER = "foodcurate.api.notebook:render_result"  # By name, so that it loads only in a notebook.


class Displayable:
    """A result that has an HTML report in its `report` field, or an entry in `api.notebook.SUMMARIES`."""

    def _repr_html_(self) -> str:
        return str(resolve_name(_RENDERER)(self))
