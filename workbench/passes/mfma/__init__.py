"""The passes for AMD matrix cores and raw buffers."""
