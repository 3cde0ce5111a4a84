"""What the Displays share: where they draw, and users' text in a legend."""

from typing import Any


def axes_or_new(ax: Any, **subplots_kw: Any) -> Any:
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained", **subplots_kw)[1] if ax is None else ax


def legend_text(name: object) -> str:
    # matplotlib reads $ as mathematics, and leaves out a label that starts with an underscore.
    text = str(name).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text
