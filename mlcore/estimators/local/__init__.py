"""Methods whose metric differs from place to place."""
