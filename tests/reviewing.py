"""Acting as a reviewer, through FiftyOne's own Python interface."""

import numpy as np

from polarnext_app.workflows.sync import sync
from polarnext_datasets.store.classes import classes_of
from support import HEIGHT, WIDTH, annotations_on, image_named


def points(outline):
    return [(np.reshape(part[0], (-1, 2)) / (WIDTH, HEIGHT)).tolist() for part in outline]


class Review:
    def __init__(self, project, fo):
        self.project, self.fo = project, fo

    def sync(self):
        return " ".join(sync(self.project.location))

    @property
    def dataset(self):
        return self.fo.load_dataset(self.project.setting("fiftyone")["name"], reload=True)

    def sample(self, name="1.png"):
        sample = self.dataset.one({"image_id": image_named(self.project, name).id})
        sample.reload()
        return sample

    def labels(self, field="annotations", name="1.png"):
        return {label.id: label for label in self.sample(name)[field].polylines}

    def change(self, key, field="annotations", name="1.png", **values):
        """As a reviewer. Without values, deletes the label."""
        sample = self.sample(name)
        for label in sample[field].polylines:
            for attribute, value in values.items() if label.id == key else ():
                label[attribute] = value
        sample[field].polylines = [p for p in sample[field].polylines if values or p.id != key]
        sample.save()

    def tag(self, tag, name="1.png", comment=None):
        sample = self.sample(name)
        sample.tags.append(tag)
        sample.comment = comment or sample.comment
        sample.save()

    @property
    def ours(self):
        return annotations_on(self.project, "1.png")

    def name_of(self, key):
        return classes_of(self.project)[self.ours[key].class_id].name
