"""The IR: types, constants, instructions, immutable snapshots, analyses and the printer."""
