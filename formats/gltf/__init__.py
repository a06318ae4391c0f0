"""glTF, GLB and VRM: read as a viewer shows them, and given morphs with all else left as it is.

A `Document` is the file's own JSON and bytes. `instances` turns it into meshes, `morphs` and `vrm` add to it, and
`saving` writes it. Nothing is ever rebuilt from what was read, which is why unknown extensions survive.
"""
