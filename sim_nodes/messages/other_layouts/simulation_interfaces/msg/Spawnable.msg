# This is the layout since simulation_interfaces 2.0.0.
Resource entity_resource
string description
Bounds spawn_bounds
