"""Reference and risk in, models with their masses and risks out."""
