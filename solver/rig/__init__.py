"""Takes the solved nodes to every vertex: the skin, eyeballs, teeth, tongue, and the parts that follow the skin."""
