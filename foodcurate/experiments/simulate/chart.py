"""Plots the simulated learning curves."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from foodcurate.core.reports.charts import encode_figure_as_data_url, style_axes
from foodcurate.experiments.simulate.replay import CurvePoint

LINE_STYLES = (("#047857", "-"), ("#1d4ed8", "-"), ("#047857", "--"), ("#c2410c", "-"), ("#c2410c", "--"))


def plot_learning_curves(
    curves_by_strategy: Mapping[str, Sequence[Sequence[CurvePoint]]], zero_shot_accuracy: float | None
) -> str:
    """Return a data URL of accuracy against labels and against actions, averaged over each seed's curve."""
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    axes_pair = figure.subplots(1, 2, sharey=True)
    min_accuracy = 1.0
    for axes, cost_field, axis_label, log_base in zip(
        axes_pair, ("labels", "actions"), ("Labels per class", "Actions"), (2, 10), strict=True
    ):
        for (strategy, curves), (colour, line_style) in zip(curves_by_strategy.items(), cycle(LINE_STYLES)):
            costs = np.mean([[getattr(point, cost_field) for point in curve] for curve in curves], axis=0)
            accuracies = np.array([[point.accuracy for point in curve] for curve in curves])
            mean_accuracies = accuracies.mean(axis=0)
            axes.plot(
                costs, mean_accuracies, line_style, color=colour, marker="o", markersize=3, label=strategy
            )
            axes.fill_between(
                costs, accuracies.min(axis=0), accuracies.max(axis=0), color=colour, alpha=0.07, linewidth=0
            )
            min_accuracy = min(min_accuracy, accuracies[:, 2:].min())
        if zero_shot_accuracy is not None:
            axes.axhline(zero_shot_accuracy, color="grey", linestyle=":", label="class names alone")
        axes.set_xscale("symlog", base=log_base, linthresh=1)
        axes.set_xlim(left=0)
        axes.set_xlabel(axis_label)
        axes.xaxis.set_major_formatter(ScalarFormatter())
        style_axes(axes)
    lower_limit = max(0, min(min_accuracy, zero_shot_accuracy or 1) - 0.05)
    axes_pair[0].set(ylabel="Accuracy on held-out photos", ylim=(lower_limit, 1.005))
    axes_pair[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes_pair[0].legend(loc="lower right", frameon=False)
    return encode_figure_as_data_url(figure)
