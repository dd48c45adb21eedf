"""`sim-nodes compare`: what got worse between two results files."""
