"""Entities as rows of tables, and how they move: along lanes, along trajectories, and into each other."""
