"""The review: labels for the items that have none, doubts about those that have, and learning from the answers."""
