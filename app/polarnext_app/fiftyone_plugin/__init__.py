"""The App's "Open in annotator" button. FiftyOne loads this folder as a plugin."""

from typing import Any

from fiftyone.operators import ExecutionContext, Operator, OperatorConfig, types

_LABEL = "Open in annotator"


class OpenInAnnotator(Operator):
    @property
    def config(self) -> OperatorConfig:
        return OperatorConfig(name="open_in_annotator", label=_LABEL, unlisted=True)

    def resolve_placement(self, ctx: ExecutionContext) -> types.Placement | None:
        if not (ctx.dataset and ctx.dataset.info.get("annotator")):
            return None
        button = types.Button(label=_LABEL, icon="edit", prompt=False)
        return types.Placement(types.Places.SAMPLES_VIEWER_ACTIONS, button)

    def execute(self, ctx: ExecutionContext) -> None:
        """An operator cannot open a page itself, so its output is a link."""

    def resolve_output(self, ctx: ExecutionContext) -> types.Property:
        # In a view of patches, the open sample is a patch of the one that we want.
        shown = ctx.view[ctx.current_sample]
        sample = ctx.dataset[shown.sample_id if shown.has_field("sample_id") else shown.id]
        outputs = types.Object()
        if sample.image_id is None:
            outputs.view("foreign", types.Notice(label="This sample is not in the project."))
        else:
            address = f"{ctx.dataset.info['annotator']}&image={sample.image_id}"
            label = f"Open {sample.path} in the annotator"
            outputs.view("link", types.LinkView(label=label, href=address, newWindow=True))
        return types.Property(outputs, view=types.View(label=_LABEL))


def register(plugin: Any) -> None:
    plugin.register(OpenInAnnotator)
