"""The upgrade of model files of format 1, which held the attributes of each estimator."""
