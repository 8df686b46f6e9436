"""Files that may leave the hospital: a model, its validation, and several validations pooled."""
