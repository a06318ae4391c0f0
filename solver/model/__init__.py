"""What goes into the solver and comes out: faces, settings, results, errors and limits."""
