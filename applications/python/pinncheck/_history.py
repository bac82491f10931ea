"""A monitor's results, as a table and as a plot."""

from __future__ import annotations

import html
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._result import Result


class History(list[Result]):
    """A list of results, each with its "step" and "loss". It prints as a table."""

    __module__ = "pinncheck"

    def table(self) -> dict[str, NDArray[Any]]:
        """Its columns: "step", "loss", and "u.l2.value", "u.l2.relative", "u.l2.uncertainty" and so on.

        A figure that is absent is NaN. `pandas.DataFrame` takes this as it is.
        """
        columns: dict[str, NDArray[Any]] = {
            "step": np.array([row["step"] for row in self], dtype=int),
            "loss": np.array([row["loss"] for row in self], dtype=float),
        }
        for k, row in enumerate(self):
            for field, norms in row["errors"].items():
                for norm, error in norms.items():
                    for key in ("value", "relative", "uncertainty"):
                        name = f"{field}.{norm}.{key}"
                        if name not in columns:
                            columns[name] = np.full(len(self), np.nan)
                        columns[name][k] = np.nan if error[key] is None else error[key]
        return columns

    def _curves(self) -> dict[str, tuple[NDArray[Any], NDArray[Any]]]:
        """Each error with its uncertainty: relative, unless the solution's norm cannot be told from zero."""
        table = self.table()
        curves = {}
        for name in [key.removesuffix(".value") for key in table if key.endswith(".value")]:
            value, relative, uncertainty = (table[f"{name}.{key}"] for key in ("value", "relative", "uncertainty"))
            if np.isfinite(relative).any():
                with np.errstate(divide="ignore", invalid="ignore"):
                    curves[f"{name}.relative"] = relative, uncertainty * relative / value
            elif np.isfinite(value).any():
                curves[f"{name}.value"] = value, uncertainty
        return curves

    def __str__(self) -> str:
        table = self.table()
        columns = [["step", *map(str, table["step"])], ["loss", *(_figure(loss, 3) for loss in table["loss"])]]
        for name, (errors, uncertainties) in self._curves().items():
            columns.append([name, *(_figure(error, 3) for error in errors)])
            columns.append(["+-", *(_figure(uncertainty, 0) for uncertainty in uncertainties)])
        widths = [max(map(len, column)) for column in columns]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True)]
        notes = [f"note: {note}" for note in self[-1]["warnings"]] if self else []
        return "\n".join(["Errors against the step (estimated)", *lines, *notes])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def plot(self, file: Any = None, *, axes: Any = None) -> Any:
        """Draws the errors, with their uncertainty, and the loss against the step. It needs Matplotlib.

        It returns the axes that it has drawn on: `axes`, or new ones. With `file`, the figure is saved there and not
        shown.
        """
        if axes is None and file is not None:
            from matplotlib.figure import Figure

            axes = Figure(layout="constrained").subplots()
        elif axes is None:
            from matplotlib import pyplot

            _, axes = pyplot.subplots(layout="constrained")
        table = self.table()
        for name, (errors, uncertainties) in self._curves().items():
            (line,) = axes.plot(table["step"], errors, label=f"{name} (estimated)")
            band = errors - uncertainties, errors + uncertainties
            axes.fill_between(table["step"], *band, color=line.get_color(), alpha=0.25, linewidth=0)
        is_known = np.isfinite(table["loss"])
        if is_known.any():
            axes.plot(table["step"][is_known], table["loss"][is_known], "--", color="gray", label="loss")
        axes.set(xlabel="step", ylabel="error and loss", yscale="log")
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
        if file is not None:
            axes.figure.savefig(file, dpi=150)
        return axes


def _figure(number: float, decimals: int) -> str:
    return "-" if np.isnan(number) else f"{number:.{decimals}e}"
