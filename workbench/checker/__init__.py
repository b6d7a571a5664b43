"""The checker: inputs, comparison, permission, shrinking and verdicts."""
