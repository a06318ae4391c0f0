"""Removes the absolute paths that Blender's exporter writes into an FBX. They would give away the author's folders."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .tree import Node, Tree, encoded

_PROPERTY_VALUE = 4  # a property's value follows its name, type, label and flags


def remove_absolute_paths(path: Path) -> None:
    """Give each texture its relative path in place of its absolute one, and drop the path of the .blend file."""
    tree = Tree(path)
    for header in tree.root.all(b"FBXHeaderExtension"):
        for info in header.all(b"SceneInfo"):
            for entry in _properties(info, b"Original|ApplicationNativeFile"):
                entry.properties[_PROPERTY_VALUE] = encoded(b"")
    for objects in tree.root.all(b"Objects"):
        for texture in (*objects.all(b"Texture"), *objects.all(b"Video")):
            for relative in texture.all(b"RelativeFilename"):
                for absolute in (*texture.all(b"FileName"), *texture.all(b"Filename")):
                    absolute.properties[0] = relative.properties[0]
                for entry in _properties(texture, b"Path"):
                    entry.properties[_PROPERTY_VALUE] = relative.properties[0]
    tree.save(path)


def _properties(node: Node, name: bytes) -> Iterator[Node]:
    return (entry for table in node.all(b"Properties70") for entry in table.children if entry.value(0) == name)
