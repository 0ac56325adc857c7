"""What is known of a table once it is read: its extent, its columns' roles, and what looks wrong."""
