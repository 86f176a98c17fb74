"""Finding faces in a picture, and encoding them."""
