"""A point cloud map as surfaces that rays can meet."""
