"""Float formats and exact arithmetic."""
