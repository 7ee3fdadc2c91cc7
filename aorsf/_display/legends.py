"""Legends that cover nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection, PathCollection, PolyCollection
lazy from matplotlib.path import Path
lazy from matplotlib.transforms import Bbox, offset_copy

from aorsf._display.style import text

Entries = list[tuple[Any, object]]
_CORNERS = ("upper right", "upper left", "lower right", "lower left")
_SIDES = ("center right", "center left", "upper center", "lower center")
_CLEARANCE = 3  # Points; about the radius of a marker.


def _marks(ax: Axes) -> Iterator[tuple[Path, str]]:
    """Give what is drawn, in pixels, as "points", a "line" or an "area"."""
    for line in ax.lines:
        kind = "points" if line.get_linestyle() == "None" else "line"
        yield line.get_transform().transform_path(line.get_path()), kind
    for patch in ax.patches:
        yield patch.get_transform().transform_path(patch.get_path()), "area"
    for group in ax.collections:
        if isinstance(group, PathCollection):
            yield Path(group.get_offset_transform().transform(group.get_offsets())), "points"
        elif isinstance(group, LineCollection | PolyCollection):
            kind = "line" if isinstance(group, LineCollection) else "area"
            for path in group.get_paths():
                yield group.get_transform().transform_path(path), kind


def _touches(box: Bbox, path: Path, kind: str) -> bool:
    if kind == "points" or not np.size(path.vertices):
        return box.count_contains(path.vertices) > 0
    return path.intersects_bbox(box, filled=kind == "area")


def _make(owner: Any, entries: Sequence[tuple[Any, object]], title: object, **looks: Any) -> Any:
    box = owner.legend(
        [artist for artist, _ in entries],
        ["label"] * len(entries),
        title=None if title is None else text(title),
        ncols=-(-len(entries) // 16),
        fontsize="small",
        alignment="left",
        edgecolor="none",
        **looks,
    )
    # Set afterwards, because matplotlib drops a label that starts with an underscore.
    for shown, (_, label) in zip(box.get_texts(), entries, strict=True):
        shown.set_text(text(label))
    return box


def _find_room(ax: Axes, box: Any, first: str) -> bool:
    """Move a legend to a part of the axes where nothing is drawn, if there is one."""
    figure: Any = ax.get_figure(root=True)
    box.set_in_layout(False)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    ax.get_xlim(), ax.get_ylim()  # Settles any autoscaling.
    ax.apply_aspect()
    marks, room = list(_marks(ax)), ax.get_window_extent()
    for loc in dict.fromkeys((first, *_CORNERS, *_SIDES)):
        box.set_loc(loc)
        extent = box.get_window_extent()
        padded = extent.padded(_CLEARANCE * figure.dpi / 72)
        fits = room.count_contains(extent.corners()) == 4
        if fits and not any(_touches(padded, *mark) for mark in marks):
            return True
    return False


def _put_below(ax: Axes, box: Any) -> None:
    figure: Any = ax.get_figure(root=True)
    room, labelled = ax.get_window_extent(), ax.get_tightbbox()
    assert labelled is not None
    drop = (room.y0 - labelled.y0) / figure.dpi
    box.set_loc("upper center")
    box.set_bbox_to_anchor((0.5, 0), offset_copy(ax.transAxes, figure, y=-drop))
    box.set_in_layout(True)
    # Without a layout engine nothing else would keep the legend on the page.
    if not figure.get_layout_engine() and (lost := -box.get_window_extent().y0) > 0:
        left, bottom, width, height = ax.get_position(original=True).bounds
        rise = min(lost / ax.figure.bbox.height + 0.01, height / 2)
        ax.set_position((left, bottom + rise, width, height - rise))
        ax.set_in_layout(True)


def legend(
    ax: Axes,
    entries: Sequence[tuple[Any, object]],
    title: object = None,
    outside: bool = False,
    loc: str = _CORNERS[0],
) -> Any:
    """Add a legend of (artist, label) pairs, once the axes are drawn and labelled.

    `outside` puts it at the figure's right edge. Otherwise it goes at `loc`, or in another empty
    part of the axes, or under them.
    """
    if outside:
        return _make(ax.figure, entries, title, loc="outside right upper", frameon=False)
    box = _make(ax, entries, title, loc=loc)
    if not _find_room(ax, box, loc):
        _put_below(ax, box)
    return box
