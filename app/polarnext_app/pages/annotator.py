"""The one screen. Gradio lays it out and runs the project's actions; editor/ fills in the rest."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from polarnext_app.pages.actions import Actions
from polarnext_app.pages.progress import build_plots
from polarnext_app.server.workspace import Workspace

_HERE = Path(__file__).parent
_LARGEST_CHECKPOINT = 2 * 1024**3
_MINUTES = [("30 s", 0.5), ("1 min", 1), ("2 min", 2), ("5 min", 5), ("10 min", 10)]
# With the origin: Chromium resolves a bare path against an earlier server that ran the same text.
_START = "() => { import(location.origin + '/editor/main.js').then((editor) => editor.start()); }"
_HEAD = '<link rel="stylesheet" href="/editor/styles/editor.css">'


def mount_page(application: FastAPI, workspace: Workspace) -> None:
    # System fonts: Gradio's default would be fetched from another site.
    theme = gr.themes.Base(
        primary_hue="indigo", font=["Inter", "system-ui", "sans-serif"], font_mono=["monospace"]
    )
    gr.mount_gradio_app(
        application,
        _build(Actions(workspace), workspace.shared),
        "/",
        theme=theme,
        head=_HEAD,
        favicon_path=str(_HERE.parent / "editor" / "icons" / "logo.svg"),
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        max_file_size=_LARGEST_CHECKPOINT,
    )


def _build(actions: Actions, shared: bool) -> gr.Blocks:
    page = gr.Blocks(
        title="PolarNeXt annotator",
        analytics_enabled=False,
        fill_width=True,
        delete_cache=(3600, 3600),
    )
    with page, gr.Column(elem_id="screen"):
        with gr.Row(elem_id="top-bar"):
            _fragment("title")
            _button("All objects", "show-grid")
            progress = _button("Progress", "show-progress")
            _button("Open folder", "open-folder", visible=not shared)
            _button("Add images", "add-images")
            _button("Import", "import-labels")
            _button("Export", "export")
            sync = _button("Sync", "sync")
            review = _button("Review in FiftyOne", "review")
            _fragment("extras")
        with gr.Row(elem_id="folder-form"):
            folder = gr.Textbox(
                label="Folder of images",
                placeholder="The folder's full path",
                max_lines=1,
                elem_id="folder-path",
            )
            open_folder = _button("Open", "open-path", variant="primary")
        with gr.Row(elem_id="workbench"):
            _fragment("images")
            _fragment("stage")
            with gr.Column(elem_id="side"):
                _fragment("objects")
                _fragment("model")
                with gr.Row(elem_id="training-controls"):
                    train = _button("Train", "train", variant="primary")
                    minutes = gr.Dropdown(
                        _MINUTES,
                        value=1,
                        label="Training time",
                        container=False,
                        filterable=False,
                        min_width=0,
                        elem_id="minutes",
                    )
                    load = _upload("Load…", "load-checkpoint", ".safetensors")
                    cancel = _button("Cancel", "cancel-training")

        with gr.Column(elem_id="progress-page"):
            _fragment("progress")
            plots = build_plots()
        _fragment("dialogs")

        key, outcome = gr.Textbox(visible="hidden"), gr.JSON(visible="hidden")

        def wire(
            event: Callable[..., Any], action: Callable[..., Any], busy: str, *inputs: Any
        ) -> None:
            _wire(event, action, busy, [key, *inputs], outcome)

        wire(sync.click, actions.sync, "Syncing with FiftyOne…")
        wire(review.click, actions.review, "Starting FiftyOne…")
        wire(open_folder.click, actions.open_folder, "Opening…", folder)
        wire(folder.submit, actions.open_folder, "Opening…", folder)
        wire(train.click, actions.train, "", minutes)
        wire(cancel.click, actions.cancel_training, "")
        wire(load.upload, actions.load_checkpoint, "Loading the checkpoint…", load)
        progress.click(
            actions.plots,
            key,
            plots,
            js="async () => [await window.polarnext.beforeAction('')]",
            show_progress="hidden",
            api_visibility="private",
        )
        page.load(None, js=_START)
    return page


def _wire(
    event: Callable[..., Any],
    action: Callable[..., Any],
    busy: str,
    inputs: Sequence[Any],
    outcome: gr.JSON,
) -> None:
    """The editor supplies the project's key once its edits are saved, and shows the outcome."""
    before = f"async (_, ...rest) => [await window.polarnext.beforeAction({busy!r}), ...rest]"
    after = "(outcome) => { window.polarnext.afterAction(outcome); }"
    ran = event(
        action, inputs, outcome, js=before, show_progress="hidden", api_visibility="private"
    )
    ran.then(None, outcome, js=after)


def _fragment(name: str) -> gr.HTML:
    """A constant template: Gradio would rebuild it, canvas and all, if its value changed."""
    markup = (_HERE / f"{name}.html").read_text(encoding="utf-8")
    return gr.HTML(
        html_template=markup, js_on_load=None, apply_default_css=False, elem_id=f"{name}-block"
    )


def _button(label: str, name: str, **options: Any) -> gr.Button:
    return gr.Button(label, size="sm", elem_id=name, **options)


def _upload(label: str, name: str, suffix: str) -> gr.UploadButton:
    return gr.UploadButton(label, size="sm", elem_id=name, file_types=[suffix])
