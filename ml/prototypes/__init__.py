"""Prototype networks, after Correia et al.

Shapes in docstrings: B images, L cells, C backbone channels, D depth, m prototypes, K classes.
"""
