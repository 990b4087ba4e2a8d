"""A backbone that is shown the lesion alone, enlarged, and is first tuned on such pictures."""
