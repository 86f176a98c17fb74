"""Methods that learn a nonlinear map or distance."""
