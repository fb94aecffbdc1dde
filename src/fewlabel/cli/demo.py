"""`fewlabel demo`."""

from pathlib import Path

from fewlabel.cli import output
from fewlabel.cli.options import Json, Out


def demo(*, out: Out = Path("fewlabel-demo"), labels: int = 50, json: Json = False) -> None:
    """Label 1,797 handwritten digits from a few labels, and check against the truth.

    Parameters
    ----------
    out
        The folder for the project. fewlabel-demo by default.
    labels
        How many labels to keep. 50 by default.
    """
    from fewlabel.project.demo import run_demo

    summary = run_demo(out, labels)
    truth = f"The demo knows the hidden labels: in truth {summary['true_accuracy']:.1%} are right."
    lines = [*output.fit_lines(summary), "", truth, *output.closing_lines(summary)]
    output.show(summary, lines, as_json=json)
