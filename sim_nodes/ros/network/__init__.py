"""Which hosts and DDS domains the graph can reach."""
