"""Loading, running passes, and the traces that result."""
