"""From a raw table to the centred table Z: missing cells, preprocessing, moments and scaling."""
