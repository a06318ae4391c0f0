"""Blender data to arrays and back: the only code that reads or writes meshes."""

import time

LOADED_AT = time.time()
