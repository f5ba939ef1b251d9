"""The clock calculus: terms, unification, signatures and initialization."""
