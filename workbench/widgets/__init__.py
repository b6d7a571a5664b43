"""The notebook screen: a plain model, and widgets that only show it."""
