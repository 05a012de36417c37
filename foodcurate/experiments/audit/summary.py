"""The text summary of an audit. The CLI imports this module at start-up."""

from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count

if TYPE_CHECKING:
    from foodcurate.experiments.audit.findings import AuditResult


def format_audit_summary(result: AuditResult) -> str:
    """Return the dataset's size, one line per check, and the report's path."""
    class_count_text = format_count(len(result.classes), "class", "classes")
    lines = [f"Checked {format_count(result.photos, 'photo')} of {class_count_text}."]
    lines += [f"  {title + ':':<21}{headline}" for title, headline in result.headlines.items()]
    return "\n".join([*lines, f"The report, with pictures, is {result.report}"])
