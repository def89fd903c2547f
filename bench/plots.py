"""Draws throughput and p99 against the number of connections."""

from dataclasses import dataclass
from pathlib import Path

from harness import Rounds
from matplotlib.figure import Figure

# These stay apart for colour-blind readers.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]


@dataclass
class Panel:
    title: str
    # By the number of connections.
    points: dict[int, Rounds]

    @property
    def systems(self) -> list[str]:
        return list(next(iter(self.points.values())).samples)


def draw(path: Path, title: str, panels: list[Panel]) -> None:
    """A column for each panel. Lines are medians, and bands span the rounds."""
    figure = Figure(figsize=(max(7.0, 4.2 * len(panels)) + 1.5, 6.5), layout="constrained")
    figure.suptitle(title)
    grid = figure.subplots(2, len(panels), sharex="col", squeeze=False)
    for column, panel in enumerate(panels):
        counts = list(panel.points)
        for axes, field, unit in ((grid[0][column], "rate", 1), (grid[1][column], "p99_us", 1000)):
            for name, colour in zip(panel.systems, COLOURS, strict=False):
                values = [[getattr(s, field) / unit for s in r.samples[name]] for r in panel.points.values()]
                medians = [rounds.median(name, field) / unit for rounds in panel.points.values()]
                axes.plot(counts, medians, marker="o", markersize=3, color=colour, label=name)
                axes.fill_between(
                    counts, list(map(min, values)), list(map(max, values)), color=colour, alpha=0.12
                )
            axes.grid(alpha=0.3)
        grid[0][column].set(title=panel.title, ylabel="responses a second", ylim=(0, None))
        grid[1][column].set(xscale="log", yscale="log", xlabel="connections", ylabel="p99 (ms)")
        grid[1][column].set_xticks(counts, list(map(str, counts)), fontsize="small")
        grid[1][column].minorticks_off()
    grid[0][-1].legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path, dpi=80)
