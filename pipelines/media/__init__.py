"""Internal: for each medium, how its items are listed, decoded and shown. A medium knows no kind of label."""
