"""Row and batch checks, quarantine and repair."""
