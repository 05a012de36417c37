"""Plots a comparison's charts as data URLs. A system has the same line style in every chart."""

from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from foodcurate.core.reports.charts import encode_figure_as_data_url, style_axes
from foodcurate.experiments.compare.corruptions import CORRUPTIONS
from foodcurate.experiments.compare.results import FOODCURATE_SOURCE, ComparisonResult

LINE_STYLES = ("-", "--", ":")


def plot_training_curves(comparison: ComparisonResult) -> str | None:
    """Return a chart of loss and validation accuracy by epoch, or None if no system has epochs."""
    histories = {
        title: measurements.history
        for title, measurements in comparison.measured.items()
        if measurements.history.epochs
    }
    if not histories:
        return None
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    loss_axes, *accuracy_axes = figure.subplots(1, 2 if comparison.val else 1, squeeze=False)[0]
    for title, history in histories.items():
        epoch_numbers = range(1, len(history.epochs) + 1)
        style = _choose_line_style(comparison, title) | {
            "marker": "o",
            "markevery": [history.kept - 1] if history.kept else [],
        }
        loss_axes.plot(epoch_numbers, [epoch.loss for epoch in history.epochs], label=title, **style)
        for axes in accuracy_axes:
            axes.plot(epoch_numbers, [epoch.val_accuracy for epoch in history.epochs], **style)
    loss_axes.set(ylabel="Training loss", ylim=(0, None))
    for axes in accuracy_axes:
        _format_accuracy_axis(axes, "Validation accuracy")
    for axes in figure.axes:
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _render_with_legend(figure)


def plot_robustness(comparison: ComparisonResult) -> str | None:
    """Return a chart of test accuracy by level for each corruption, or None if that was not measured."""
    if not any(measurements.robustness for measurements in comparison.measured.values()):
        return None
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    axes_grid = figure.subplots(2, len(CORRUPTIONS) // 2, sharey=True)
    for axes, (name, corruption) in zip(axes_grid.flat, CORRUPTIONS.items(), strict=True):
        for title, measurements in comparison.measured.items():
            style = _choose_line_style(comparison, title)
            axes.plot(corruption.tick_labels, measurements.robustness[name], marker=".", label=title, **style)
        axes.set_xlabel(corruption.axis_label)
    for axes in axes_grid[:, 0]:
        _format_accuracy_axis(axes, "Test accuracy")
    return _render_with_legend(figure)


def _choose_line_style(comparison: ComparisonResult, title: str) -> dict[str, Any]:
    foodcurate_titles = [row.title for row in reversed(comparison.rows) if row.source == FOODCURATE_SOURCE]
    if title in foodcurate_titles:
        return {"color": "black", "linewidth": 2.2, "linestyle": LINE_STYLES[foodcurate_titles.index(title)]}
    style_index, colour_index = divmod(list(comparison.measured).index(title), 10)
    return {
        "color": colormaps["tab10"](colour_index),
        "linewidth": 1.4,
        "linestyle": LINE_STYLES[style_index % len(LINE_STYLES)],
    }


def _format_accuracy_axis(axes: Axes, label: str) -> None:
    axes.set(ylabel=label, ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _render_with_legend(figure: Figure) -> str:
    for axes in figure.axes:
        style_axes(axes)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False, handlelength=3)
    return encode_figure_as_data_url(figure)
