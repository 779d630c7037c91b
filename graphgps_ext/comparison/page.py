"""comparison.html and comparison.png. Without Matplotlib, there is only a page without pictures."""

from __future__ import annotations

import base64
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Template

from graphgps_ext.comparison.conclusion import Conclusion
from graphgps_ext.machine.files import replace_file
from graphgps_ext.runner.prediction.final_model import FinalModel

TEMPLATE = Path(__file__).with_suffix(".html")


def write_page(conclusion: Conclusion, final_model: FinalModel) -> None:
    folder, design = conclusion.runs.folder, conclusion.runs.design
    pictures = draw(conclusion, final_model) if find_spec("matplotlib") else {}
    if pictures:
        replace_file(folder.picture, pictures["standings"])
    page = Template(TEMPLATE.read_text("utf-8"), autoescape=True).render(
        name=Path(design.request.data).name,
        account=design.description(),
        conclusion=conclusion,
        final_model=final_model,
        pictures={name: base64.b64encode(png).decode() for name, png in pictures.items()},
    )
    replace_file(folder.page, page.encode())


def draw(conclusion: Conclusion, final_model: FinalModel) -> dict[str, bytes]:
    from graphgps_ext.report import pictures

    part, values, _ = conclusion.final_predictions(final_model)
    schema = conclusion.runs.design.first.schema
    names = schema.classes if part.task.type == "classification" else schema.labels
    figures = {
        "standings": pictures.draw_standings(list(conclusion.standings.finalists.values())),
        "predicted": pictures.draw_predicted(
            values.numpy(), part.labels.numpy(), part.task.type, names
        ),
    }
    if reaches := conclusion.reaches():
        figures["reach"] = pictures.draw_reach(reaches)
    return {name: pictures.as_bytes(figure) for name, figure in figures.items()}
