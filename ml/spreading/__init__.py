"""From a few decisions to a guess for every cell. Only `surveying` needs torch."""
