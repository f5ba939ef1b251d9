"""What xDSL lacks or gets wrong, kept apart so that each piece can go when xDSL has it."""
