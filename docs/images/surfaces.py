"""Draw the README's picture: python docs/images/surfaces.py"""

from pathlib import Path

import matplotlib.pyplot as plt

from aorsf import orsf, penguins, plot, random_forest

x, y = "bill_length_mm", "flipper_length_mm"
formula = f"species ~ {x} + {y}"
fits = {
    "Axis-based forest": random_forest(penguins, formula, seed=1),
    "Oblique forest": orsf(penguins, formula, tree_seeds=1),
}
figure, panels = plt.subplots(1, 2, figsize=(9.5, 3.9), sharey=True, layout="constrained")
for ax, (title, fit) in zip(panels, fits.items(), strict=True):
    plot.decision_surface(fit, x, y, ax=ax).set_title(title)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
