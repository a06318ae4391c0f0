"""Eyeballs, teeth, tongue, lashes and hair: what each island is, and how it moves."""
