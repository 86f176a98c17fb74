"""Internal: what a fit produces, and the coordinates in which it is found."""
