"""Scores a probe against everyone in a small gallery, and against a shortlist in a large one."""

from typing import NamedTuple

import numpy as np

from crosspose._arrays import Array
from crosspose.gallery.index import Index, Snapshot
from crosspose.recognizer import HeadCrop, Recognizer
from crosspose.recognizer.methods import has_codes

LEAST_PEOPLE = 9  # among thousands, the best one's nearest rivals all score alike
_BEST_PHOTOS = 4  # are scored in full even if their person has a likelier one


class Scores(NamedTuple):
    """The raw score of each of some people, who are positions in a snapshot's names."""

    people: Array
    raw: Array


def search(
    head: HeadCrop, recognizer: Recognizer, index: Index, enrolled: Snapshot, top: int
) -> Scores:
    """Of at least the ``top`` likeliest people and the best one's rivals, if there are so many."""
    matcher = recognizer.matcher
    if not (enrolled.coded and has_codes(matcher)):
        raw = recognizer.by_person(matcher.scores(head, enrolled.rows), enrolled.owners)
        return Scores(np.arange(len(raw)), raw)

    count = max(top, LEAST_PEOPLE)
    # So many photos always span enough people, however many each of them has.
    least = int(np.partition(enrolled.photos, -min(count, len(enrolled.names)))[-count:].sum())
    ranked = matcher.shortlist(head, enrolled.rows, least)[:least]
    firsts = np.sort(np.unique(enrolled.owners[ranked], return_index=True)[1])[:count]
    rows = np.union1d(ranked[firsts], ranked[:_BEST_PHOTOS])
    templates = index.templates([enrolled.entries[row] for row in rows])
    if not (kept := [row for row in rows if enrolled.entries[row] in templates]):
        return Scores(np.empty(0, np.intp), np.empty(0))
    stack = np.array([np.frombuffer(templates[enrolled.entries[row]], np.int8) for row in kept])
    people, owners = np.unique(enrolled.owners[kept], return_inverse=True)
    scores = matcher.scores(head, stack)
    return Scores(people, recognizer.by_person(scores, owners, enrolled.photos[people]))
