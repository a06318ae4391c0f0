"""A face's names, colours and keys, looked up for the vertices of its welded head. Geometry can overrule them."""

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
    """`originals` maps the head's vertices to the face's, and `sources` maps its triangles to the face's."""

    face: Face
    originals: Ints
    sources: Ints

    def named(self, term: Term, *, by_bones: bool = True) -> Floats:
        return np.asarray(named(self.face, term, by_bones=by_bones)[self.originals])

    def colours(self, triangles: Ints) -> Floats:
        """See `Evidence.colours_of`."""
        return self.face.evidence.colours_of(self.sources[triangles])

    def materials(self, triangles: Ints) -> Ints:
        """Return the index of each triangle's material, or 0 if the face has none."""
        material_of = self.face.evidence.material_of
        return (
            np.zeros(len(triangles), int) if material_of is None else material_of[self.sources[triangles]].astype(int)
        )

    @cached_property
    def objects(self) -> Ints:
        """The (n,) index of each vertex's object. The head's own object is 0."""
        object_of = self.face.evidence.object_of
        return np.zeros(len(self.originals), int) if object_of is None else object_of[self.originals]

    def on_jaw(self, vertices: Ints) -> Floats:
        """Return for vertices in the mouth 1 if the evidence ties them to the jaw, 0 if to the skull, and else NaN."""
        if (key := self.face.evidence.own_keys.get(OPENS_JAW)) is not None:
            travel = length(np.asarray(key)[self.originals[vertices]])
            if travel.max(initial=0) > 0:
                return np.asarray(np.minimum(2 * travel / travel.max(), 1))
        teeth = self.named(Term.TEETH, by_bones=False)[vertices]
        upper, lower = (teeth * self.named(term, by_bones=False)[vertices] for term in (Term.UPPER, Term.LOWER))
        if (upper != lower).any():
            return np.where(upper != lower, lower, np.nan)
        # A name such as "GumsTongue" covers both jaws.
        weights = np.maximum(self.named(Term.JAW)[vertices], self.named(Term.TONGUE)[vertices] * (1 - teeth))
        # Lips and teeth may have bones of their own, so having no weight on the jaw proves nothing.
        return np.where(weights > 0.5, 1, np.nan)
