"""`fewlabel next`."""

from typing import Annotated

from cyclopts import Parameter

from fewlabel.cli import output
from fewlabel.cli.options import Folder, Json, OptionalOut


def next(
    project: Folder,
    /,
    *,
    n: Annotated[int, Parameter(name=["--rows", "-n"])] = 20,
    out: OptionalOut = None,
    new: bool = False,
    json: Json = False,
) -> None:
    """Choose the rows whose labels would help most.

    Example: fewlabel next run -n 20 -o batch.xlsx

    A few are picked at random, to measure accuracy.

    Parameters
    ----------
    n
        How many rows. 20 by default.
    out
        Write them as .csv, as .xlsx with a drop-down of the classes, or as .json for Label Studio.
    new
        Leave out rows that were handed out before, to give a second person a batch of their own.
    """
    from fewlabel import Project
    from fewlabel.project.label_studio import INTERFACE
    from fewlabel.project.summary import describe_rows

    opened = Project.open(project)
    questions = opened.ask(n, new=new, out=out)
    described = describe_rows(opened, [question.row for question in questions])
    rows = [row | {"reason": q.reason} for row, q in zip(described, questions, strict=True)]
    add = output.command_line("add", project, out)
    if not rows:
        lines = ["No row is left to ask for."]
    elif out is None:
        lines = output.table_lines(
            ("row", "cells"), [(r["name"], r["preview"]) for r in rows], "<<"
        )
        lines += ["", "Pass -o batch.csv to get them as a file to fill in."]
    elif out.suffix.lower() == ".json":
        lines = [f"Wrote {len(rows):,} tasks to {out}. Import them with this labelling set-up:"]
        lines += ["", INTERFACE, "", f"Then run: {output.command_line('add', project)} EXPORT"]
    else:
        lines = [f"Wrote {len(rows):,} rows to {out}."]
        lines += [f"Fill in the column {opened.settings.label!r}, then run: {add}"]
    output.show({"file": str(out) if out and rows else None, "rows": rows}, lines, as_json=json)
