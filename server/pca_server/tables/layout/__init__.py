"""Finding the table on a page of text or a sheet: under its titles and header, above its footnotes."""
