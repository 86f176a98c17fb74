"""Methods that learn from pairs and triplets."""
