"""A recorded drive as an OpenSCENARIO file. Begin with `conversion.py`. See docs/guides/from_bag.md."""
