"""Several calls on the same axes: each gets new colours, and all share the rows and the legend."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
lazy import matplotlib.pyplot as plt
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection
lazy from matplotlib.colors import to_hex
lazy from matplotlib.patches import Rectangle

from aorsf._display import style
from aorsf._display.legends import Entries, legend

_HALF_SLOT = 0.4
_SHARED_ROW = 0.3  # Inches.
_MORE_COLORS = ("tab20b", "Dark2", "tab10")


def _squeeze(artist: Any, axis: int, scale: float, shift: float) -> None:
    """Scale and shift an artist within its slots, whose centres are whole numbers."""

    def moved(points: Any) -> np.ndarray:
        points = np.array(points, float).reshape(-1, 2)
        centre = points[:, axis].round()
        points[:, axis] = centre + scale * (points[:, axis] - centre) + shift
        return points

    if isinstance(artist, Rectangle):
        start, end = moved(artist.get_bbox().get_points())
        artist.set_bounds(*start, *(end - start))
    elif isinstance(artist, LineCollection):
        artist.set_segments([moved(segment) for segment in artist.get_segments()])
    else:
        artist.set_data(*moved(artist.get_xydata()).T)


class Layer:
    """What one call draws on one axes."""

    def __init__(self, ax: Axes, label: object = None) -> None:
        self.ax, self.label = ax, None if label is None else str(label)
        present = set(ax.get_children())  # Clearing the axes ends their layers.
        known: list[Layer] = vars(ax).get("_aorsf_layers", [])
        self.earlier = [one for one in known if present.intersection(one._artists)]
        vars(ax)["_aorsf_layers"] = [*self.earlier, self]
        self.slots: dict[tuple[Any, int], int] = dict(
            self.earlier[-1].slots if self.earlier else {}
        )
        self._captions: dict[str, str] = {}
        self._artists: list[Any] = []
        self._slotted: list[Any] = []
        self._colors: list[str] = []
        self._entries: Entries = []
        self._keys: Entries = []
        self._title: object = None
        self._legend: Any = None

    def colors(self, count: int, ordered: bool = False) -> list[Any]:
        """Give colours that nothing on the axes has yet."""
        taken = {color for one in (*self.earlier, self) for color in one._colors}
        taken |= {to_hex(line.get_color()) for line in self.ax.lines}
        chosen = style.colors(count, ordered)
        if taken.intersection(map(to_hex, chosen)):
            maps = (plt.get_cmap(name) for name in _MORE_COLORS)
            # Every fourth shade first, since neighbours in these maps can be much alike.
            more: Any = (one(k) for one in maps for k in sorted(range(one.N), key=lambda k: k % 4))
            free: list[Any] = [one for one in chain(style.COLORS, more) if to_hex(one) not in taken]
            chosen = free[:count] if len(free) >= count else chosen
        self._colors += map(to_hex, chosen)
        return chosen

    def add(self, artist: Any, name: object = "") -> None:
        """List a curve in the legend, under the call's label and its own name."""
        self._artists.append(artist)
        self._entries.append((artist, name))

    def explain(self, artist: Any, meaning: str) -> None:
        """List a kind of mark, once however many calls draw it."""
        self._keys.append((artist, meaning))

    def places(self, names: Iterable[Hashable]) -> np.ndarray:
        """Give each name its slot on an axis of names. A name that repeats gets another."""
        seen: Counter[Hashable] = Counter()
        places = []
        for name in names:
            seen[name] += 1
            places.append(self.slots.setdefault((name, seen[name]), len(self.slots)))
        return np.array(places, int)

    def choose_rows(self, names: list[Any], count: int | None) -> list[int]:
        """Pick the first `count` names, and any others that an earlier call shows."""
        known = set(self.names)
        return [k for k, name in enumerate(names) if count is None or k < count or name in known]

    @property
    def names(self) -> list[Any]:
        """The name in each slot."""
        return [name for name, _ in self.slots]

    def share_slots(self, artists: Iterable[Any], axis: int) -> None:
        """Set these bars, lines and dots beside those of earlier calls."""
        self._slotted = list(artists)
        self._artists += self._slotted
        if not (others := [one._slotted for one in self.earlier if one._slotted]):
            return
        share = 1 / (len(others) + 1)
        for artist in chain(*others):
            _squeeze(artist, axis, 1 - share, -_HALF_SLOT * share)
        for artist in self._slotted:
            _squeeze(artist, axis, share, _HALF_SLOT * (1 - share))

    def name_rows(self, captions: Mapping[str, str] | None = None) -> None:
        """Write the slots' names down the y axis, or the labels that any call has for them."""
        self._captions = {
            **(self.earlier[-1]._captions if self.earlier else {}),
            **(captions or {}),
        }
        names = [style.text(style.caption(name, self._captions)) for name in self.names]
        self.ax.set_yticks(range(len(names)), names)
        self.ax.set_ylim(len(self.slots) - 0.4, -0.6)
        figure: Any = self.ax.figure
        if self.earlier and figure.get_gid() == style.OWN_FIGURE:
            figure.set_figheight(max(figure.get_figheight(), 1.2 + _SHARED_ROW * len(names)))

    def _listed(self) -> Entries:
        layers, entries = [*self.earlier, self], []
        counts = Counter(style.plain(name) for one in layers for _, name in one._entries)
        for number, layer in enumerate(layers, 1):
            names = [style.plain(name) for _, name in layer._entries]
            label = layer.label
            if not label and self.earlier and any(not one or counts[one] > 1 for one in names):
                label = f"Series {number}"
            for (artist, _), name in zip(layer._entries, names, strict=True):
                if shown := ": ".join(filter(None, (label, name))):
                    artist.set_label(style.text(shown))
                    entries.append((artist, shown))
        keys = {meaning: artist for one in layers[::-1] for artist, meaning in one._keys}
        return entries + [(artist, meaning) for meaning, artist in keys.items()]

    def legend(self, title: object = None, outside: bool = False, **place: Any) -> None:
        """Replace the legend by one for every call so far, if there is anything to name."""
        self._title = title
        for layer in self.earlier:
            if layer._legend in self.ax.figure.legends:
                layer._legend.remove()
                outside = True
        if entries := self._listed():
            is_shared = all(one._title == title for one in self.earlier)
            self._legend = legend(self.ax, entries, title if is_shared else None, outside, **place)
