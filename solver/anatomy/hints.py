"""What a face's evidence says of each vertex of its welded head. Shape can overrule all of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.vectors import length
from ..model.arrays import Floats, Ints
from ..model.evidence import OPENS_JAW
from ..model.face import Face
from ..model.naming import named
from ..model.vocabulary import Term


@dataclass(frozen=True, eq=False)
class Hints:
    """`originals` and `sources` are the face's vertex for each of the head's, and its triangle for each triangle."""

    face: Face
    originals: Ints
    sources: Ints

    def named(self, term: Term, *, by_bones: bool = True) -> Floats:
        return np.asarray(named(self.face, term, by_bones=by_bones)[self.originals])

    def colours(self, triangles: Ints) -> Floats:
        """See `Evidence.colours_of`."""
        return self.face.evidence.colours_of(self.sources[triangles])

    @cached_property
    def objects(self) -> Ints:
        """The head's own object is 0."""
        object_of = self.face.evidence.object_of
        return np.zeros(len(self.originals), int) if object_of is None else object_of[self.originals]

    def on_jaw(self, vertices: Ints) -> Floats:
        """For some of the mouth's contents: 1 where they are said to go with the jaw, 0 with the skull, else NaN."""
        if (key := self.face.evidence.own_keys.get(OPENS_JAW)) is not None:
            travel = length(np.asarray(key)[self.originals[vertices]])
            if travel.max(initial=0) > 0:
                return np.asarray(np.minimum(2 * travel / travel.max(), 1))
        teeth = self.named(Term.TEETH, by_bones=False)[vertices]
        upper, lower = (teeth * self.named(term, by_bones=False)[vertices] for term in (Term.UPPER, Term.LOWER))
        if (upper != lower).any():
            return np.where(upper != lower, lower, np.nan)
        weights = np.maximum(self.named(Term.JAW), self.named(Term.TONGUE))[vertices]
        # Lips and teeth may have bones of their own, so the lack of the jaw's weight says nothing.
        return np.where(weights > 0.5, 1, np.nan)
