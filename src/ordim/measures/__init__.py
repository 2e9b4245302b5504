"""Association, dissimilarity and the quality of a reduction."""
