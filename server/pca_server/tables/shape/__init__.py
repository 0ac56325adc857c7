"""From the table in the file to the table that is meant. `shaping.py` gives the order of the steps."""
