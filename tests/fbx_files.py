"""Compares FBX files through Blender's own parser, so only inside Blender."""

from collections import Counter

from io_scene_fbx import parse_fbx

SHAPE_KINDS = (b"BlendShape", b"BlendShapeChannel", b"Shape")


def assert_only_shapes_added(original, patched):
    (before, version), (after, new_version) = (parse_fbx.parse(str(path)) for path in (original, patched))
    assert new_version == version and patched.read_bytes()[-140:] == original.read_bytes()[-140:]
    sections = {old.id: (old, new) for old, new in zip(before.elems, after.elems, strict=True)}
    old, new = sections.pop(b"Objects")
    added = new.elems[len(old.elems) :]
    for before, after in zip(old.elems, new.elems, strict=False):
        _take_back_record(before, after)
    assert new.elems[: len(old.elems)] == old.elems and all(one.props[2] in SHAPE_KINDS for one in added)
    assert len({one.props[0] for one in new.elems}) == len(new.elems)
    old, new = sections.pop(b"Connections")
    assert new.elems[: len(old.elems)] == old.elems
    assert [link.props[1] for link in new.elems[len(old.elems) :]] == [one.props[0] for one in added]
    old, new = map(_counts, sections.pop(b"Definitions"))
    assert new - old == Counter(one.id for one in added)
    assert all(old == new for old, new in sections.values())


def _take_back_record(before, after):
    """A geometry gains one user property, which says which of its keys a transfer made."""
    table = next((one for one in after.elems if one.id == b"Properties70"), None)
    if table and table.elems and table.elems[-1].props[0] == b"expression_transfer":
        table.elems.pop()
        if not any(one.id == table.id for one in before.elems):
            after.elems.remove(table)


def _counts(definitions):
    kinds = [one for one in definitions.elems if one.id == b"ObjectType"]
    return Counter({one.props[0]: count.props[0] for one in kinds for count in one.elems if count.id == b"Count"})
