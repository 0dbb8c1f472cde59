"""brachis view"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import brachis as bx
from brachis.cli.console import AsJson, OptionalOutput, Switch, progress, protect_inputs, report
from brachis.cli.setting import Arguments, FramePlaces, PackageFolders, setting
from brachis.errors import InputError

if TYPE_CHECKING:
    from brachis.cli.view_inputs import Inputs

Figure = Literal["strip", "still", "joints", "errors", "spectrum", "field", "components", "stomp"]
Repeatable = Annotated[list[str] | None, Parameter(negative="")]
PAGES = (".html", ".htm")
OF_A_MODEL = ("spectrum", "field", "components")
IN_SPACE = ("page", "gif", "strip", "still", "stomp")
# The kinds of output on which an option, or a kind of file, has any effect.
USED_BY = {
    "--overlay or --side-by-side": IN_SPACE,
    "--key": IN_SPACE,
    "--trace": IN_SPACE,
    "--up": IN_SPACE,
    "--joint": ("joints",),
    "--poses": ("strip",),
    "--plan": (*IN_SPACE, "joints", "errors", "field"),
    "A model without a problem to plan": OF_A_MODEL,
}


def view(
    *files: str,
    output: OptionalOutput = None,
    figure: Figure | None = None,
    plan: Switch = False,
    overlay: Annotated[bool | None, Parameter(negative="--side-by-side")] = None,
    key: Repeatable = None,
    trace: Repeatable = None,
    joint: Repeatable = None,
    poses: int | None = None,
    up: Literal["x", "y", "z"] | None = None,
    rate: float | None = None,
    skeleton: Path | None = None,
    arg: Arguments = None,
    package: PackageFolders = None,
    frame: FramePlaces = None,
    port: int | None = None,
    as_json: AsJson = False,
) -> None:
    """Watch motions in three dimensions, or draw a figure.

    ```
    brachis view walk.c3d
    brachis view plan.npz take.amc:71-136 -o page.html
    brachis view problem.yaml -o plan.gif
    brachis view plan.csv arm.urdf --figure joints -o joints.png
    brachis view model.npz take.amc plan.npz --figure field -o field.png
    ```

    Args:
        files: Recordings and plans (FILE or FILE:FIRST-LAST), and any of a model, a problem file,
            a scene and a URDF. A problem lends its robot and scene; alone, it is planned.
        output: An .html page, a .gif, or a .png, .svg or .pdf figure. Without it, the page is
            served on 127.0.0.1.
        figure: Which figure. By default a strip of poses, or a lone model's spectrum. `errors`
            compares the other motions with the last.
        plan: Plan the problem even though motions are given, and show it beside them.
        overlay: Put the motions in one place, or side by side.
        key: A pose to show faintly, as FILE:FRAME. Repeatable.
        trace: A link, joint or marker whose path is drawn, or `none`. Repeatable.
        joint: A coordinate for the `joints` figure. Repeatable.
        poses: How many poses a strip has. By default 7.
        up: The axis that points up, if it is found wrongly.
        rate: Frames a second, for a file that states no times.
        skeleton: An AMC's ASF file, if it is not beside it; or a MOT's OpenSim model.
        port: The port to serve on. By default, any that is free.
    """
    if not files:
        raise InputError("Name a file to view. See brachis view --help.")
    suffix = output.suffix.lower() if output else ".html"
    if figure and suffix in (*PAGES, ".gif"):
        raise InputError(f"Say where the figure goes, as in -o {figure}.png.")
    if port is not None and output:
        raise InputError("--port is for serving the page, and -o for saving it. Give either.")
    with progress("Drawing (the first run compiles, which takes up to a minute)"):
        from brachis.cli.view_inputs import Inputs

        inputs = Inputs(files, key or [], rate, skeleton, setting({}, None, arg, package, frame))
        protect_inputs(output, inputs.files)
        if plan and not inputs.problem:
            raise InputError("--plan needs a problem file among the files.")
        solves = bool(inputs.problem) and (plan or not inputs.motions)
        lone_model = inputs.model and not (inputs.motions or solves)
        kind: str = figure or ("spectrum" if lone_model else "strip")
        kind = "page" if suffix in PAGES else "gif" if suffix == ".gif" else kind
        idle_model = inputs.has_model_file and not (solves or lone_model)
        _refuse_unused(
            kind, [overlay, key, trace, up, joint, poses, plan or None, idle_model or None]
        )
        if solves:
            inputs.solve(by_stomp=figure == "stomp")
        traces = trace and [name for name in trace if name != "none"]
        options = inputs.options()
        options.update(overlay=overlay, traces=traces, up=up)
        if output is None:
            page = bx.view.page(inputs.shown(), **options)
        elif kind == "page":
            bx.view.page(inputs.shown(), **options).write(output)
        elif kind == "gif":
            bx.view.gif(inputs.shown(), output, **options)
        else:
            _figure(kind, inputs, options, joint, 7 if poses is None else poses).write(output)

    failures = [str(one) for one in inputs.motions.values() if isinstance(one, bx.PlanningError)]
    facts = {"motions": list(inputs.motions), "failures": failures}

    def announce(address: str) -> None:
        text = f"Open {address} in a browser. Ctrl+C stops serving it."
        report(facts | {"address": address}, "\n".join([*failures, text]), as_json)
        sys.stdout.flush()

    if output is None:
        page.serve(port or 0, announce)
    else:
        report(facts | {"output": output}, "\n".join([*failures, f"Wrote {output}."]), as_json)


def _refuse_unused(kind: str, values: list[Any]) -> None:
    """`values` are in the order of `USED_BY`, and None where nothing was given."""
    for (option, kinds), value in zip(USED_BY.items(), values, strict=True):
        if value is not None and kind not in kinds:
            raise InputError(
                f"{option} does nothing for the output {kind!r}. Leave it out, or choose "
                f"{', '.join(kinds)} with -o and --figure."
            )


def _figure(
    kind: str, inputs: Inputs, options: dict[str, Any], names: list[str] | None, poses: int
) -> bx.view.Sheet:
    if kind in OF_A_MODEL:
        if inputs.model is None:
            raise InputError(f"The {kind} figure needs a model from brachis learn among the files.")
        if kind == "field":
            planned = inputs.planned()
            recorded = {label: one for label, one in inputs.motions.items() if label not in planned}
            return bx.view.field(inputs.model, recorded or None, planned or None)
        return (bx.view.spectrum if kind == "spectrum" else bx.view.components)(inputs.model)
    motions = inputs.shown()
    if kind == "stomp":
        first = next(iter(motions.values()))
        if isinstance(first, bx.PlanningError):
            raise first
        if not isinstance(first, bx.Plan):
            raise InputError("The stomp figure plans anew: give it a problem file and no motion.")
        return bx.view.stomp(first, **options)
    if kind == "errors":
        *others, truth = motions
        if not others:
            raise InputError("The errors figure needs two motions or more. The last is the truth.")
        return bx.view.error_over_time(
            {label: motions[label] for label in others}, {truth: motions[truth]}
        )
    if kind == "joints":
        return bx.view.joints(motions, names, options["body"])
    return (
        bx.view.still(motions, **options)
        if kind == "still"
        else bx.view.strip(motions, poses, **options)
    )
