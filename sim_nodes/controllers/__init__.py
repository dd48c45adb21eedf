"""What decides how entities move. Each controller decides for all of its entities in one call."""
