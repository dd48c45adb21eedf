"""Smoothing: from the rough outlines of a map to its surface and its centre lines."""
