import matplotlib
import matplotlib.pyplot as plt
import pytest

from tests.support import TASKS, fit_task

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def render_and_close():
    """Every figure must render, and leave the global settings alone."""
    plt.close("all")
    before = {name: value for name, value in plt.rcParams.items() if name != "backend"}
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")
    assert before == {name: plt.rcParams[name] for name in before}


@pytest.fixture(scope="session")
def fits():
    return {name: fit_task(name) for name in TASKS}


@pytest.fixture
def legend_of():
    def labels(ax):
        return [text.get_text() for text in (ax.get_legend() or ax.figure.legends[0]).get_texts()]

    return labels
