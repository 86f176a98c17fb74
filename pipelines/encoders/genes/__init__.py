"""The encoder of gene expression."""
