"""Prints a benchmark's figures. It imports nothing of foodcurate, so that it runs on a bare GPU host."""


def report_metric(
    name: str, value: float, *, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Print `value` beside its target, which is `at_least` or `at_most`."""
    target = at_least if at_most is None else at_most
    assert target is not None
    is_met = value >= target if at_most is None else value <= target
    print(f"{name}: {value:.4g} (target {target:g}: {'met' if is_met else 'MISSED'})", flush=True)
