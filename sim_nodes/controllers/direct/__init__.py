"""Entities that do exactly as a scenario says, and mind nothing else."""
