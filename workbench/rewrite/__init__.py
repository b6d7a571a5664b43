"""The rewrite core: the editor, rules, passes and remarks."""
