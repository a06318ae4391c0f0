"""The face controls as plain data: what each one does, and where it sits on a face."""
