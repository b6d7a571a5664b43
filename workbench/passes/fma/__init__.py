"""Multiply-add fusion."""
