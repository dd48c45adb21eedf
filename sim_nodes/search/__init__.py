"""`sim-nodes search`: the values at which a scenario begins to fail."""
