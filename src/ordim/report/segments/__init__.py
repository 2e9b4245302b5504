"""The report on a segmentation: its sentences, tables and charts."""
