"""Positions as poses and lane matches. Making a locator checks the position against the map."""
