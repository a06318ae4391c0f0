"""However the solver is first reached in Blender, scipy is loaded in the quick way."""

import pytest

from tools.workspace import EXTENSION_MODULE

SCRIPT = """
import os, sys, bpy
C = bpy.context
sys.addaudithook(lambda event, given: event == "import" and given[0] == "scipy.linalg._fblas" and print(
    "lazily" if sys.getdlopenflags() & os.RTLD_LAZY else "eagerly", file=sys.stderr))
output = bpy.app.tempdir + "a.glb"
try:
    {}
except RuntimeError:
    pass
print("optimize" if "scipy.optimize" in sys.modules else "", file=sys.stderr)
"""
WAYS = {
    "operator": 'bpy.ops.expression_transfer.transfer(target="Cube")',
    "panel": "C.scene.expression_transfer.target = C.object; bpy.ops.expression_transfer.transfer()",
    "api": f"import {EXTENSION_MODULE}.api",
    "command": f'import {EXTENSION_MODULE}.cli as cli; cli.main(["--target", "Cube", "--output", output])',
}


@pytest.mark.parametrize("way", WAYS)
def test_scipy_is_linked_lazily_and_without_its_optimisers(run_blender, way):
    said = run_blender("-b", "--python-exit-code", "1", "--python-expr", SCRIPT.format(WAYS[way])).stderr.split()
    assert "lazily" in said
    assert "eagerly" not in said
    assert "optimize" not in said
