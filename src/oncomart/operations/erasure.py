"""Erasing one patient from everything that oncomart has written."""

from oncomart.workspace import Workspace


def finish_erasure(workspace: Workspace) -> None:
    """Complete an erasure that was cut short."""
