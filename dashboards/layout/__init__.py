"""Pages and controls. Their content comes from `oncomart.presentation`."""
