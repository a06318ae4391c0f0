"""Heads modelled in code, which share nothing with the base mesh. Built in millimetres, with the eyes at height 0."""
