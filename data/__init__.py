"""The bundled samples, and the scripts that rebuild them."""
