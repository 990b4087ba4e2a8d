"""The paper's baseline: a backbone and one linear layer, which give no reasons."""
