"""Time this package against its peers and print the tables."""

import argparse
import re
import statistics
import sys
from collections.abc import Iterator

from tabulate import tabulate

from benchmarks import (
    boosting,
    estimators,
    explain,
    forests,
    iterative,
    limits,
    oblique,
    real_data,
    study_designs,
    validation,
)
from benchmarks.calls import Row
from benchmarks.limits import Check

ROWS = [
    *oblique.ROWS,
    *real_data.ROWS,
    *explain.ROWS,
    *forests.ROWS,
    *boosting.ROWS,
    *study_designs.ROWS,
    *iterative.ROWS,
    *validation.ROWS,
]
SECTIONS = estimators.SECTIONS | iterative.SECTIONS | limits.SECTIONS | validation.SECTIONS

Line = dict[str, str]


def score_text(score: float | str) -> str:
    return score if isinstance(score, str) else f"{score:.3f}"


def verdict(met: bool) -> str:
    return "yes" if met else "NO"


def compare(row: Row, thread_counts: list[int]) -> Iterator[Line]:
    """One line for each thread count and peer."""
    data = row.data()
    for threads in thread_counts:
        print(f"{row.name}, threads: {threads}", file=sys.stderr)
        ours = row.ours.measure(data, threads)
        call = {"call": row.name, "threads": str(threads), "our ms": f"{ours.seconds * 1e3:,.2f}"}
        scores = {"score": row.score_name, "ours": score_text(ours.score)}
        if not row.peers:
            yield call | scores
        for peer in row.peers:
            theirs = peer.call.measure(data, threads)
            ratio = theirs.seconds / ours.seconds
            yield {
                **call,
                "peer": peer.call.label,
                "peer ms": f"{theirs.seconds * 1e3:,.2f}",
                "ratio": f"{ratio:.2f}",
                "target": f"{peer.target:g}",
                "met": verdict(ratio >= peer.target),
                **scores,
                "peer's": score_text(theirs.score),
            }


def judge(section: str, check: Check) -> Line:
    line = {section: check.name, "measured": f"{check.value:.4g}"}
    if check.at_most is not None:
        line |= {"target": f"<= {check.at_most}", "met": verdict(check.value <= check.at_most)}
    if check.at_least is not None:
        line |= {"target": f">= {check.at_least}", "met": verdict(check.value >= check.at_least)}
    return line


def show(lines: list[Line], markdown: bool) -> None:
    style = "github" if markdown else "simple"
    print(tabulate(lines, "keys", style, disable_numparse=True), end="\n\n", flush=True)


def geometric_means(groups: dict[str, list[Line]]) -> Iterator[Line]:
    for group, lines in groups.items():
        for threads in sorted({line["threads"] for line in lines if group and "ratio" in line}):
            ratios = [float(line["ratio"]) for line in lines if line["threads"] == threads]
            yield {
                "group": group,
                "threads": threads,
                "geometric mean": f"{statistics.geometric_mean(ratios):.2f}",
                "range": f"{min(ratios):.2f} to {max(ratios):.2f}",
            }


def show_comparisons(rows: list[Row], options: argparse.Namespace) -> None:
    lines: list[Line] = []
    groups: dict[str, list[Line]] = {}
    missing: set[str] = set()
    for row in rows:
        wanted = [] if options.no_peers else row.peers
        missing |= {peer.call.label for peer in wanted if not peer.call.installed()}
        present = [peer for peer in wanted if peer.call.label not in missing]
        compared = list(compare(row._replace(peers=present), options.threads))
        lines += compared
        groups.setdefault(row.group, []).extend(compared)
    show(lines, options.markdown)
    show(list(geometric_means(groups)), options.markdown)
    if missing:
        print(f"Not installed: {', '.join(sorted(missing))}. See benchmarks/README.md.\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only",
        metavar="REGEX",
        help=f"run the rows and sections ({', '.join(SECTIONS)}) that match; default: every row",
    )
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="default: 1 2")
    parser.add_argument("--no-peers", action="store_true", help="time this package alone")
    parser.add_argument("--markdown", action="store_true", help="print Markdown tables")
    options = parser.parse_args()

    rows = [row for row in ROWS if re.search(options.only or "", row.name)]
    sections = [name for name in SECTIONS if options.only and re.search(options.only, name)]
    if not rows and not sections:
        parser.error(f"no row or section matches {options.only!r}")
    if rows:
        show_comparisons(rows, options)
    for name in sections:
        show([judge(name, check) for check in SECTIONS[name]()], options.markdown)


if __name__ == "__main__":
    main()
