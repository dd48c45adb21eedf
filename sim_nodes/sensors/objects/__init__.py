"""Object lists, as a perception stack would give them."""
