"""The options of a night, declared once for `run` and `schedule`."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from storage.archive import Archive

Column = Annotated[
    list[str] | None, typer.Option(metavar="FIELD=HEADER", help="Which of a manifest's headers holds a field.")
]
Embedder = Annotated[str | None, typer.Option(metavar="FILE.onnx", help="Your own face model, `sface` or `dlib`.")]
EmbedderInput = Annotated[
    str | None,
    typer.Option(
        metavar="CHANNELS:RANGE", help="The pixel format that your model takes, such as bgr:0..1 or rgb:-1..1."
    ),
]
Dask = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Do the work on this Dask scheduler's workers.")]
ExportConfidence = Annotated[
    float | None,
    typer.Option(min=0, max=1, metavar="P", help="Also export the names that Cutline gave, from this confidence."),
]
Lightroom = Annotated[bool | None, typer.Option("--lightroom", help="Call a sidecar a.xmp, not a.jpg.xmp.")]


@dataclass(frozen=True)
class NightOptions:
    """Each field is an option of both commands, and a parameter of the flow `nightly`."""

    column: Column = None
    embedder: Embedder = None
    embedder_input: EmbedderInput = None
    dask: Dask = None
    keywords: Annotated[bool, typer.Option("--keywords", help="Suggest keywords too.")] = False
    metric: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="The kind of metric to use. Your own module:Class must be named each night."),
    ] = None
    export_xmp: Annotated[Path | None, typer.Option(metavar="DIR", help="End with `export xmp` to this folder.")] = None
    export_changes: Annotated[
        Path | None, typer.Option(metavar="DIR", help="End with `export changes` to this folder.")
    ] = None
    export_confidence: ExportConfidence = None
    lightroom: Lightroom = None

    def parameters(self, archive: Archive) -> dict[str, Any]:
        """Return the flow's parameters. Paths become absolute, since a scheduled night runs in another folder."""
        from tasks.export.folder import check_owner, target
        from tasks.faces.feature_sets import EMBEDDERS

        parameters = vars(self) | {"archive": str(archive.folder)}
        if self.embedder and self.embedder not in EMBEDDERS:
            parameters["embedder"] = str(Path(self.embedder).resolve())
        for name in ("export_xmp", "export_changes"):
            if parameters[name] is not None:
                check_owner(archive, folder := target(parameters[name]))
                parameters[name] = str(folder)
        return parameters


def with_night_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the command's parameter `night` to Typer as one option for each field."""

    @functools.wraps(command)
    def collecting(**given: Any) -> None:
        night = NightOptions(**{field.name: given.pop(field.name) for field in fields(NightOptions)})
        command(night=night, **given)

    own, shared = (list(inspect.signature(of).parameters.values()) for of in (command, NightOptions))
    parameters = [each for parameter in own for each in (shared if parameter.name == "night" else [parameter])]
    collecting.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    collecting.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return collecting
