"""Class names, for work that runs while the editor is in use."""

from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.project import Project


class ClassNames(dict[str, str]):
    """By class id. One that was added or deleted meanwhile is looked up when it is met."""

    def __init__(self, project: Project) -> None:
        super().__init__((key, found.name) for key, found in classes_of(project).items())
        self._project = project

    def __missing__(self, class_id: str) -> str:
        query = "SELECT json_extract(value, '$.name') FROM classes WHERE id = ?"
        return self.setdefault(class_id, self._project.value(query, class_id))
