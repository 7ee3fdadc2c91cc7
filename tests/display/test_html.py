import re
from xml.etree import ElementTree

import pandas as pd

import aorsf
from aorsf._display.html import facts_html, tables_html

ODD = r'<b>"a" & $x$ \(y\)</b>'


def texts(html, *tags):
    return [
        "".join(one.itertext()) for one in ElementTree.fromstring(html).iter() if one.tag in tags
    ]


def test_facts_keep_their_order_and_stay_text():
    html = facts_html(ODD, {"N trees": "500", ODD: ODD})
    assert texts(html, "caption", "th", "td") == [ODD, "N trees", "500", ODD, ODD]
    assert "$" not in html
    assert texts(html, "b") == []


def test_tables_keep_their_order_and_stay_text():
    frame = pd.DataFrame({"Value": [ODD, "0.60"], ODD: ["1", "2"]})
    html = tables_html([(ODD, frame), ("age", frame[:0])], ODD)
    assert texts(html, "caption", "p") == [ODD, "age", ODD]
    assert texts(html, "th") == ["Value", ODD] * 2
    assert texts(html, "td") == [ODD, "1", "0.60", "2"]


def test_colours_come_from_the_theme():
    html = facts_html("Fit", {"a": "b"}) + tables_html([("x", pd.DataFrame({"a": ["1"]}))], "")
    assert set(re.findall(r"color:(\w+|#)", html)) == {"inherit"}
    assert "background" not in html


def test_a_tree_is_indented_by_depth():
    fit = aorsf.rpart(aorsf.penguins, "body_mass_g ~ .", seed=1)
    rows = ElementTree.fromstring(fit._repr_html_()).findall(".//tbody/tr")
    for row, number in zip(rows, fit.frame.index, strict=True):
        indent = "\N{NO-BREAK SPACE}" * 4 * (number.bit_length() - 1)
        assert row[0].text.startswith(f"{indent}{number}) ")
        assert "text-align:left" in row[0].get("style")


def test_a_summary_shows_three_significant_digits():
    fit = aorsf.orsf(aorsf.pbc_orsf, "Surv(time, status) ~ bili + age", n_tree=20, tree_seeds=1)
    summary = fit.orsf_summarize_uni(n_variables=1)
    means = [f"{value:#.3g}" for value in summary.to_frame()["mean"]]
    assert texts(summary._repr_html_(), "td")[1::5] == means
    assert f" {means[0]} " in repr(summary)
