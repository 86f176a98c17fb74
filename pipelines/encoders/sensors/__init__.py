"""The encoder of wearable sensors' recordings."""
