"""From text to IR, keeping source spans and going on after errors."""
