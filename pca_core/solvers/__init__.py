"""The routes from the centred table to its leading eigenpairs, and the choice among them."""
