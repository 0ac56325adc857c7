"""From the table as it was given to the coded columns: a chain of fitted steps, stored with the model."""
