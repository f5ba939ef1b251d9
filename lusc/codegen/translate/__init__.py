"""From step functions over upstream ops to the back end's IR."""
