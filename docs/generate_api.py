"""Writes docs/api.md from the docstrings of `Project` and `PhotoFilter`.

Usage: python -m docs.generate_api
"""

import inspect
from annotationlib import Format
from itertools import starmap
from pathlib import Path

from foodcurate import Project
from foodcurate.core.photo_filter import PhotoFilter

REFERENCE_PATH = Path(__file__).with_name("api.md")
MAX_LINE_LENGTH = 100
INTRODUCTION = """\
# API reference

Generated from the docstrings by `python -m docs.generate_api`. [Python](python.md) is the introduction.
A failure raises `foodcurate.FoodcurateError`. The fields of a result are the keys of its command's `--json`.
"""


def format_signature(name, function, *, has_receiver):
    """Return the call signature of the method `function`, without `self` if it `has_receiver`."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    signature = signature.replace(parameters=list(signature.parameters.values())[has_receiver:])
    text = signature.format(max_width=MAX_LINE_LENGTH - len(name), quote_annotation_strings=False)
    return name + text.replace("builtins.", "")


def format_member(name, member):
    """Return the section of `member`, which is a method or a property of `Project`."""
    if isinstance(member, property):
        function, usage = member.fget, f"project.{name}"
    else:
        function = getattr(member, "__func__", member)
        owner = "Project" if isinstance(member, classmethod | staticmethod) else "project"
        usage = format_signature(
            f"{owner}.{name}", function, has_receiver=not isinstance(member, staticmethod)
        )
    assert function.__doc__, f"Project.{name} has no docstring"
    return f"### `{name}`\n\n```python\n{usage}\n```\n\n{inspect.getdoc(function)}\n"


def build_reference():
    """Return the Markdown of the reference, with a section for each base class of `Project`."""
    sections = [INTRODUCTION]
    for base in Project.__mro__[:-1]:
        members = {name: member for name, member in vars(base).items() if not name.startswith("_")}
        title = base.__module__.rpartition(".")[2].replace("_", " ").capitalize()
        sections += [
            f"## {title}\n\n{inspect.getdoc(base)}\n",
            *starmap(format_member, members.items()),
        ]
    sections.append(f"## `PhotoFilter`\n\n{inspect.getdoc(PhotoFilter)}\n")
    return "\n".join(sections)


if __name__ == "__main__":
    REFERENCE_PATH.write_text(build_reference(), encoding="utf-8", newline="\n")
