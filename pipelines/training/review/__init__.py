"""What a run offers for review: labels for the items that have none, and doubts about those that have."""
