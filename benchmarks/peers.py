"""rewardd's accuracy beside TRL's and verl's own scorers, in one run: speed, memory, and agreement with any labels."""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.measure import peak_megabytes
from rewardd.files.reading import Table

OURS, PEERS = "accuracy", ("trl", "verl")
TITLES = {OURS: "rewardd", "trl": "TRL 1.20", "verl": "verl 0.9"}

Run = dict[str, Any]


def run(python: str, name: str, rows: Path) -> Run:
    result = rows.with_name("result.json")
    peak = peak_megabytes([python, str(Path(__file__).with_name("scorer.py")), name, str(rows), str(result)])
    time.sleep(3)  # for a sidecar to exit, or the next run would share it
    found: Run = json.loads(result.read_text())
    return found | {"peak": peak, "rate": found["timed"] / sum(found["seconds"])}


def report(rows: list[dict[str, Any]], runs: dict[str, Run]) -> None:
    print("| Scorer | Items a second | Median batch | Worst batch | Peak memory | rewardd's rate over it |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, found in runs.items():
        median, worst = statistics.median(found["seconds"]), max(found["seconds"])
        ratio = runs[OURS]["rate"] / found["rate"]
        figures = f"{found['rate']:,.0f} | {median:.3f} s | {worst:.3f} s | {found['peak']:,.0f} MB | {ratio:.1f}"
        print(f"| {TITLES.get(name, name)} | {figures} |")
    for peer in PEERS:
        if style := runs.get(f"{OURS}:style={peer}"):
            same = sum(ours == theirs for ours, theirs in zip(style["rewards"], runs[peer]["rewards"], strict=True))
            print(f"style={peer} gives the real scorer's verdict on {same:,} of {len(rows):,} rows")
    if all("label" in row for row in rows):
        for name, title in TITLES.items():
            pairs = [(bool(paid), row["label"]) for paid, row in zip(runs[name]["rewards"], rows, strict=True)]
            agree = statistics.mean(paid == label for paid, label in pairs)
            wrong = [paid for paid, label in pairs if not label]
            print(f"{title} agrees with {agree:.1%} of the labels, and pays {sum(wrong)} of {len(wrong)} wrong answers")


def draw(rates: dict[str, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.9), layout="constrained")
    for axes, (file, by_scorer) in zip(figure.subplots(1, len(rates), squeeze=False)[0], rates.items(), strict=True):
        bars = axes.barh(list(by_scorer), list(by_scorer.values()), color=["#0072b2", "#999999", "#999999"])
        axes.bar_label(bars, fmt="{:,.0f}", padding=3)
        axes.set(title=file, xlabel="items a second", xlim=(0, max(by_scorer.values()) * 1.2))
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="files with the columns completion and solution")
    parser.add_argument("--trl", required=True, help="the Python that has TRL")
    parser.add_argument("--verl", required=True, help="the Python that has verl")
    parser.add_argument(
        "--styles", action="store_true", help="also compare style=trl and style=verl with the real ones"
    )
    parser.add_argument("--chart", type=Path, help="where to draw the rates of the files that have no labels")
    arguments = parser.parse_args()
    pythons = {OURS: sys.executable, "trl": arguments.trl, "verl": arguments.verl}
    pythons |= {f"{OURS}:style={peer}": sys.executable for peer in PEERS if arguments.styles}
    rates = {}
    for file in arguments.files:
        rows = [row | {"solution": str(row["solution"])} for row, _ in Table(file).rows(["completion", "solution"])]
        print(f"\n{file.name}, {len(rows):,} rows", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "rows.json")
            source.write_text(json.dumps([{key: row[key] for key in ("completion", "solution")} for row in rows]))
            runs = {name: run(python, name, source) for name, python in pythons.items()}
        report(rows, runs)
        if "label" not in rows[0]:
            rates[file.name.partition(".")[0]] = {title: runs[name]["rate"] for name, title in TITLES.items()}
    if arguments.chart and rates:
        draw(rates, arguments.chart)


if __name__ == "__main__":
    main()
