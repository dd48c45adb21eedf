"""Following a polyline: a path in space, a speed plan along it, and the follower that joins the two."""
