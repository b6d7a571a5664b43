"""Our own passes."""
