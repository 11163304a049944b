"""The progress page's plots."""

import gradio as gr
from pandas import DataFrame

from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.images import count_by_status
from polarnext_datasets.store.models import all_models
from polarnext_datasets.store.project import Project
from polarnext_datasets.store.statistics import actions_per_object, count_by_class, untouched_shares

_MOST_CLASSES, _MOST_CURVES, _HEIGHT = 20, 5, 270


def build_plots() -> list[gr.BarPlot | gr.LinePlot]:
    """In the order of `plot_data`'s tables."""
    with gr.Row():
        statuses = _bars("Images by status", "status", "images")
        classes = _bars(f"Objects in the {_MOST_CLASSES} largest classes", "class", "objects")
        curves = gr.LinePlot(
            x="seconds", y="loss", color="model", title="Training loss", height=_HEIGHT, buttons=[]
        )
    with gr.Row():
        scores = _bars("Held-out mask AP, from 15 finished images", "model", "AP")
        untouched = _bars("Proposals accepted untouched", "model", "per cent")
        actions = _bars("Actions per finished object", "model", "actions")
    return [statuses, classes, curves, scores, untouched, actions]


def plot_data(project: Project) -> list[DataFrame]:
    names, models = classes_of(project), all_models(project)
    largest = sorted(count_by_class(project).items(), key=lambda pair: -pair[1])[:_MOST_CLASSES]
    tables = {
        ("status", "images"): [(key.value, n) for key, n in count_by_status(project).items()],
        ("class", "objects"): [(names[key].name, count) for key, count in largest],
        ("model", "seconds", "loss"): [
            (f"v{model.id}", *point)
            for model in models[-_MOST_CURVES:]
            for point in model.card.loss_curve
        ],
        ("model", "AP"): [
            (f"v{model.id}", model.card.held_out_ap)
            for model in models
            if model.card.held_out_ap is not None
        ],
        ("model", "per cent"): [
            (f"v{key}", round(100 * share, 1)) for key, share in untouched_shares(project).items()
        ],
        ("model", "actions"): [
            (f"v{key}" if key else "none", round(count, 1))
            for key, count in actions_per_object(project).items()
        ],
    }
    return [DataFrame(rows, columns=list(columns)) for columns, rows in tables.items()]


def _bars(title: str, x: str, y: str) -> gr.BarPlot:
    return gr.BarPlot(x=x, y=y, title=title, height=_HEIGHT, y_lim=[0, None], buttons=[])
