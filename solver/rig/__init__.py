"""Takes the solved nodes to every vertex: the skin, eyeballs, teeth, tongue, and the parts that follow the skin."""

from ..model.loading import load_scipy

load_scipy()
