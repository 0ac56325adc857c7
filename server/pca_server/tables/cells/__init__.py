"""What cells mean: numbers, dates, addresses and names, as people write them."""
