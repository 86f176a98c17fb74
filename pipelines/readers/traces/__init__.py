"""Program runs. Each becomes a dict with any of: calls, edges, frames (innermost first), error and exit_status."""
