"""Views: one model for each result, drawn as HTML, rich and plain text."""
