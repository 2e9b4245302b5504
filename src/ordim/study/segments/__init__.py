"""A segmentation: how many segments there are, whether they are real, and who is in them."""
