"""Readers: text in, IR out."""
