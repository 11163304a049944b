"""Handing different images to the people who share a server."""

import time
from dataclasses import dataclass

from polarnext_datasets.store.listing import Listing, Neighbours, first_image, neighbours_of
from polarnext_datasets.store.people import Person
from polarnext_datasets.store.project import Project

# Browsers wake a background tab about once a minute; one silent for this long has been closed.
_SECONDS_HELD = 180


@dataclass
class _Hand:
    open_image: int
    # Reserved, so that it can be loaded ahead and two people never finish into the same one.
    next_images: list[int]
    seen: float


class Handouts:
    """A project's transaction is the lock: choosing an image and reserving it are one step."""

    def __init__(self) -> None:
        self._hands: dict[Project, dict[str, _Hand]] = {}

    def first(self, project: Project, person: Person, listing: Listing) -> int | None:
        with project.transaction(writing=False):
            image_id = first_image(project, listing, self._taken(project, person))
            if image_id is not None:
                self._hands[project][person.name] = _Hand(image_id, [], time.monotonic())
            return image_id

    def open(
        self, project: Project, person: Person, listing: Listing, image_id: int
    ) -> tuple[Neighbours, list[str]]:
        """Where to go from the image, and who else has it open."""
        with project.transaction(writing=False):
            neighbours = neighbours_of(project, listing, image_id, self._taken(project, person))
            hands = self._hands[project]
            hands[person.name] = _Hand(image_id, neighbours.to_do[:1], time.monotonic())
            here = (name for name, hand in hands.items() if hand.open_image == image_id)
            return neighbours, [name for name in here if name != person.name]

    def keep(self, project: Project, person: Person) -> None:
        if hand := self._hands.get(project, {}).get(person.name):
            hand.seen = time.monotonic()

    def _taken(self, project: Project, person: Person) -> set[int]:
        earliest = time.monotonic() - _SECONDS_HELD
        known = self._hands.get(project, {})
        hands = self._hands[project] = {
            n: hand for n, hand in known.items() if hand.seen > earliest
        }
        others = (hand for name, hand in hands.items() if name != person.name)
        return {image_id for hand in others for image_id in (hand.open_image, *hand.next_images)}
