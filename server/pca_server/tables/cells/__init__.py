"""What cells mean: numbers as people write them, headers, and the kind of each column."""
