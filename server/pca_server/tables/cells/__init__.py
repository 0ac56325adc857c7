"""What cells mean: numbers as people write them, names, and the kind of each column."""
