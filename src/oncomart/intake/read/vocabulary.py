"""The words that people write for nothing, yes and no."""

# What software writes for an empty cell.
NOTHING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "\\n", "."})
# What people write. `None` is not among them: under "family history" it means no.
NOT_KNOWN = NOTHING | frozenset(
    {"-", "--", "–", "—", "?", "unknown", "unk", "missing", "pending", "refused", "don't know"}
    | {
        f"not{joint}{what}"
        for joint in " _"
        for what in (
            *("known", "stated", "done", "recorded", "reported"),
            *("available", "measured", "tested", "applicable", "ascertained"),
        )
    }
)
YES = frozenset({"true", "t", "yes", "y", "1", "1.0", "1,0", "positive", "pos", "+", "present"})
NO = frozenset({"false", "f", "no", "n", "0", "0.0", "0,0", "negative", "neg", "absent"})
MINUS = frozenset({"-", "–", "−"})
