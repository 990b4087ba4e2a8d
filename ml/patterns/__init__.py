"""Recurring patterns in a collection, after Talavera-Martinez and Tschandl."""
