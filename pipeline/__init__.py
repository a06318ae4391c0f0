"""The one path from two faces to keys and a report, with no Blender.

An adapter reads each face as a `faces.LoadedFace`, has `transfer.steps` make the keys, writes them, and enters in the
report what it wrote.
"""
