"""A seeded generator of valid OpenSCENARIO files, which mixes the elements and optional attributes of 1.0 to 1.3."""
