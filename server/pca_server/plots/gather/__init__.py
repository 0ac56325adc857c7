"""What a figure draws from. Every figure that it states is of all the rows; only its dots are a sample."""
