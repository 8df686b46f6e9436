"""Running a workspace: the refresh, its schedule and history, monitoring, retention, erasure."""

from enum import StrEnum


class Stage(StrEnum):
    """The steps of a refresh, in order."""

    INBOX = "inbox"
    BUILD = "build"
    TRAIN = "train"
    SCORE = "score"
    PUBLISH = "publish"
