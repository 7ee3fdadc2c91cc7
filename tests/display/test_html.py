import re
from xml.etree import ElementTree

import pandas as pd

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
