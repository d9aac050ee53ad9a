"""How often the checks at enrolment refuse honest photos, and how often they catch wrong ones.

    python bench/enrolment.py DATA [--server URL]

With a server, CFP is enrolled and identified there too, and the answers are compared.
"""

import argparse
import secrets
from collections import defaultdict
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crosspose import Gallery, Recognizer
from crosspose._batches import outcomes
from crosspose.gallery.enrolment import Options, prepared


def people_in(recognizer, photos, person_of):
    """Each person's usable photos, as they would be stored."""
    people = defaultdict(list)
    made = outcomes(lambda p: prepared(recognizer, person_of(p), p, None, Options()), photos)
    for face in made:
        if not isinstance(face, Exception):
            people[face.name].append(face)
    return list(people.values())


def refused(gallery, faces, name=None):
    named = [replace(face, name=name or face.name) for face in faces]
    return any(result.error for result in gallery._commit(named, False))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--server", help="a postgresql:// URL without parameters")
    options, table, numbers = parser.parse_args(), defaultdict(list), count()
    cfp_photos = sorted(options.data.glob("cfp/Data/Images/*/*/*.jpg"))
    london_photos = sorted(options.data.glob("london/*_front/*.jpg"))
    for recognizer in map(Recognizer, ("sface", "edges")):
        cfp = people_in(recognizer, cfp_photos, lambda photo: photo.parts[-3])
        london = people_in(recognizer, london_photos, lambda photo: photo.name[:3])
        with TemporaryDirectory() as folder:

            def new(folder=folder, recognizer=recognizer):
                return Gallery(Path(folder, str(next(numbers))), recognizer)

            def note(label, values):
                table[label].append(f"{100 * np.mean(list(values)):.1f}")

            whole, single = new(), new()
            note("CFP's folders accepted whole", (not refused(whole, own) for own in cfp))
            note(
                "The same, a photo at a time",
                (not sum(refused(single, [face]) for face in own) for own in cfp),
            )
            for label, people in ("London", london), ("CFP", cfp):
                for kind, part in ("photos", np.s_[:1]), ("folders", np.s_[:]):
                    mixed = (refused(new(), a[part] + b[part], "x") for a, b in pairwise(people))
                    note(f"{label}: two people's {kind} under one name refused", mixed)
                gallery = new()
                for own in people:
                    gallery._commit(own[:1], True)
                again = (refused(gallery, own[1:2], f"new {own[0].name}") for own in people)
                note(f"{label}: another photo under a second name refused", again)
            if options.server:
                file = new()
                server = Gallery(f"{options.server}?schema=b{secrets.token_hex(6)}", recognizer)
                for gallery in file, server:
                    for own in cfp:
                        gallery._commit(own[:1], False)
                faces = [
                    f for f in outcomes(recognizer.face, cfp_photos) if not isinstance(f, Exception)
                ]
                same = map(list.__eq__, file.identify_many(faces), server.identify_many(faces))
                note("CFP's answers that are equal on both stores", same)
                server.remove(*server.people())
    print("| Per cent | `sface` | `edges` |\n|---|---|---|")
    for label, values in table.items():
        print(f"| {label} | {' | '.join(values)} |")


if __name__ == "__main__":
    main()
