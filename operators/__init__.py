"""The operators. Each reads the context, calls the layers below, and reports the result."""
