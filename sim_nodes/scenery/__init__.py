"""All that stands still and that rays can meet: the roads, the ground, the roadside and a map's point cloud."""
