"""Every sentence of a result. Each function takes facts, and decides nothing but the words."""
