"""Operators: each reads the context, calls down and reports."""
