"""The objects of an FBX tree. Each has an id, and connections lead from each to its owners."""

from __future__ import annotations

from .tree import Long, Node, Tree, encoded

# These bytes separate an object's name from its class.
_SEPARATOR = b"\0\1"


def name_of(node: Node) -> str:
    stored = node.value(1)
    return stored.partition(_SEPARATOR)[0].decode(errors="replace") if isinstance(stored, bytes) else ""


def rename(node: Node, name: str) -> None:
    node.properties[1] = encoded(name.encode(errors="replace") + _SEPARATOR + node.value(1).partition(_SEPARATOR)[2])


class Objects:
    """A tree's objects and how they are connected."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        sections = [tree.root.all(name) for name in (b"Objects", b"Connections")]
        if not all(sections):
            raise tree.error("it holds no objects")
        self._objects, self._connections = (nodes[0] for nodes in sections)
        self._by_id = {node.value(0): node for node in self._objects.children if isinstance(node.value(0), int)}
        self._members: dict[Node, list[Node]] = {}
        self._owners: dict[Node, list[Node]] = {}
        self._inputs: dict[Node, list[Node]] = {}
        self._next_id = 1_000_000
        for link in self._connections.children:
            member, owner = self._by_id.get(link.value(1)), self._by_id.get(link.value(2))
            if link.value(0) in (b"OO", b"OP") and member and owner:
                self._inputs.setdefault(owner, []).append(member)
            if link.value(0) == b"OO" and member and owner:
                self._members.setdefault(owner, []).append(member)
                self._owners.setdefault(member, []).append(owner)

    def members(self, owner: Node, subtype: bytes) -> list[Node]:
        """Return the objects of one subtype, such as BlendShape, that the file connects to `owner`."""
        return [node for node in self._members.get(owner, ()) if node.value(2) == subtype]

    def all(self, kind: bytes) -> list[Node]:
        return self._objects.all(kind)

    def inputs(self, owner: Node, kind: bytes) -> list[Node]:
        """Return the objects of one kind that the file connects to `owner` or to one of its properties."""
        return [node for node in self._inputs.get(owner, ()) if node.name == kind]

    def geometries(self) -> list[tuple[Node, Node]]:
        """Return a (geometry, model) pair for each model that shows a mesh. Models may share a geometry."""
        meshes = [node for node in self._objects.all(b"Geometry") if node.value(2) == b"Mesh"]
        return [(node, model) for node in meshes for model in self._owners.get(node, ())]

    def owner(self, member: Node) -> Node:
        return self._owners[member][0]

    def connect(self, member: Node, owner: Node, property_name: bytes | None = None) -> None:
        """Connect `member` to `owner`, or to the property of `owner` that is named."""
        ids = Long(member.value(0)), Long(owner.value(0))
        self._connections.add(b"C", *((b"OP", *ids, property_name) if property_name else (b"OO", *ids)))

    def reconnect(self, member: Node, replacement: Node, owner: Node) -> None:
        for link in self._connections.children:
            if (link.value(1), link.value(2)) == (member.value(0), owner.value(0)):
                link.properties[1] = replacement.properties[0]

    def add(self, kind: bytes, name: str, category: bytes, subtype: bytes = b"", owner: Node | None = None) -> Node:
        while self._next_id in self._by_id:
            self._next_id += 1
        label = name.encode(errors="replace") + _SEPARATOR + category
        node = self._by_id[self._next_id] = self._objects.add(kind, Long(self._next_id), label, subtype)
        if owner:
            self.connect(node, owner)
        self._count(kind)
        return node

    def _count(self, kind: bytes) -> None:
        """Count one more object of this kind in the Definitions section, from which the FBX SDK allocates memory."""
        for definitions in self.tree.root.all(b"Definitions"):
            types = [node for node in definitions.all(b"ObjectType") if node.value(0) == kind]
            for node in (definitions, types[0] if types else definitions.add(b"ObjectType", kind)):
                total = next(iter(node.all(b"Count")), None) or node.add(b"Count", 0)
                if isinstance(total.value(0), int) and total.value(0) < 2**31 - 1:
                    total.properties[0] = encoded(total.value(0) + 1)
