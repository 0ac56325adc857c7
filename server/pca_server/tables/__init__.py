"""Reading and writing tables: formats give batches of cells, which become a Table with column roles."""
