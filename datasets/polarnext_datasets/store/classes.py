"""A project's classes."""

from polarnext.records import ObjectClass, new_id
from polarnext_datasets.store.operations import ClassChange
from polarnext_datasets.store.project import Project

# Bright enough to stand out on photos; neighbours in the list differ in lightness too.
PALETTE = (
    *("#22d3ee", "#f472b6", "#facc15", "#4ade80", "#a78bfa", "#fb923c"),
    *("#60a5fa", "#f87171", "#a3e635", "#e879f9", "#2dd4bf", "#fde68a"),
)


def classes_of(project: Project) -> dict[str, ObjectClass]:
    """By id, in the order they were added."""
    rows = project.run("SELECT id, value FROM classes WHERE NOT deleted ORDER BY rowid")
    return {row["id"]: ObjectClass.model_validate_json(row["value"]) for row in rows}


class ClassFinder:
    """Finds classes by name, and collects the changes that would add those that are new."""

    def __init__(self, project: Project) -> None:
        self.classes = classes_of(project)
        self.changes: list[ClassChange] = []

    def named(self, name: str) -> list[str]:
        return [class_id for class_id, found in self.classes.items() if found.name == name]

    def find_or_add(self, name: str) -> str:
        return next(iter(self.named(name)), None) or self.add(name)

    def add(self, name: str) -> str:
        added = ObjectClass(name=name, colour=PALETTE[len(self.classes) % len(PALETTE)])
        self.classes[class_id := new_id()] = added
        self.changes.append(ClassChange(id=class_id, after=added))
        return class_id
