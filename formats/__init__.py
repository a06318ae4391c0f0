"""Files, read and written without Blender."""
