"""Internal: for each kind of problem, how a candidate is fitted and measured, whatever the medium."""
