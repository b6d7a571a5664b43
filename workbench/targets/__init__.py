"""Chips and their matrix instructions, as data."""
