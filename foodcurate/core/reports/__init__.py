"""Rendering of self-contained HTML reports and Markdown pages from Jinja templates."""

from pathlib import Path

import jinja2

from foodcurate.core.escaping import MARKDOWN_PROSE_MARKUP, escape_markdown
from foodcurate.core.files import write_atomic

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=jinja2.select_autoescape(disabled_extensions=["md"], default=True),
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["percent"] = "{:.1%}".format
_ENVIRONMENT.filters["number"] = "{:,}".format
_ENVIRONMENT.filters["points"] = lambda difference: f"{100 * difference:+.1f}"  # Percentage points.
# Markdown templates are not autoescaped, so they must pass untrusted text through this filter.
_ENVIRONMENT.filters["escape_markdown"] = lambda text: escape_markdown(
    " ".join(text.split()), MARKDOWN_PROSE_MARKUP
)


def render_template(template_name: str, **context: object) -> str:
    """Return the template `template_name`, rendered with `context`."""
    return _ENVIRONMENT.get_template(template_name).render(context)


def render_report(path: Path, template_name: str, **context: object) -> None:
    """Render the template `template_name` with `context`, and write the result to `path` atomically."""
    write_atomic(path, render_template(template_name, **context).encode(errors="replace"))
