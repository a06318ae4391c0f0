"""Binary FBX: its tree of nodes, and the blend shapes that are added to it. Blender's importer reads the faces."""
