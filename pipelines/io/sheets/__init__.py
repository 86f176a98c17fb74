"""Tables in any format, as cells under named columns."""
