"""The tags of a photo library: in lists, in sidecars and inside the photos."""
