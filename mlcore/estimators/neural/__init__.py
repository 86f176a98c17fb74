"""Methods whose map is a neural network. They import torch only when they are used."""
