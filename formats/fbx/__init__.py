"""Adds blend shapes and takes to a binary FBX file. The faces themselves are read by Blender's importer."""
