"""The App's "Open in annotator" button. FiftyOne loads this folder as a plugin."""

from typing import Any

from fiftyone.operators import ExecutionContext, Operator, OperatorConfig, types

_LABEL = "Open in annotator"
# Left alone, a link looks like plain text.
_LOOK = {"link": {"sx": {"color": "#ff6d04", "fontSize": 18, "textDecoration": "underline"}}}


class OpenInAnnotator(Operator):
    @property
    def config(self) -> OperatorConfig:
        return OperatorConfig(name="open_in_annotator", label=_LABEL, unlisted=True)

    def resolve_placement(self, ctx: ExecutionContext) -> types.Placement | None:
        if not (ctx.dataset and ctx.dataset.info.get("annotator")):
            return None
        button = types.Button(label=_LABEL, prompt=True)
        return types.Placement(types.Places.SAMPLES_VIEWER_ACTIONS, button)

    def execute(self, ctx: ExecutionContext) -> None:
        """An operator cannot open a page itself, so its dialog holds a link."""

    def resolve_input(self, ctx: ExecutionContext) -> types.Property:
        # In a view of patches, the open sample is a patch of the one that we want.
        shown = ctx.view[ctx.current_sample]
        sample = ctx.dataset[shown.sample_id if shown.has_field("sample_id") else shown.id]
        dialog = types.Object()
        if sample.image_id is None:
            dialog.view("foreign", types.Notice(label="This sample is not in the project."))
        else:
            address = f"{ctx.dataset.info['annotator']}&image={sample.image_id}"
            label = f"Open {sample.path} in the annotator"
            link = types.LinkView(label=label, href=address, newWindow=True, componentsProps=_LOOK)
            dialog.view("link", link)
        return types.Property(dialog, view=types.PromptView(submit_button_label="Done"))


def register(plugin: Any) -> None:
    plugin.register(OpenInAnnotator)
