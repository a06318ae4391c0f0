"""Speed and quality beside Surface Deform. `report` starts a Blender for each case, in which `case` runs it."""
