"""The simulator: runs IR on numpy, over many trials and threads at once."""
