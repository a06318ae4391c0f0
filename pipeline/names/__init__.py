"""The names of keys and marks, and what they mean. Importing these needs no solver."""
