"""Shows a model changed images, to see what its answers hang on."""
