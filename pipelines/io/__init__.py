"""File formats that the media share, and files that are replaced whole. Nothing here knows of items."""
