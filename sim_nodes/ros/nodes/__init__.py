"""One file a node, and the tick's DDS transport."""
