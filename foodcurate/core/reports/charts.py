"""Matplotlib helpers for the charts in reports."""

import base64
import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def style_axes(axes: Axes) -> None:
    """Hide the top and right spines of `axes`, and add a faint horizontal grid."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)


def encode_figure_as_data_url(figure: Figure) -> str:
    """Return `figure` as a PNG in a base64 data URL."""
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
