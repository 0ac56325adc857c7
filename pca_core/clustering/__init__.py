"""Groups among the rows: Ward's tree, k-means, and whether the groups are more than cuts through one cloud."""
