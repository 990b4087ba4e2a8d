"""Lesion masks from a small head on frozen whole-image features."""
