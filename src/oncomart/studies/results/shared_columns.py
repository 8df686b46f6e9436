"""Columns that mean the same in every results table that has them."""

from oncomart.tables import COUNT, ESTIMATE, OPEN, PRIVATE, SHARE

MODEL = OPEN.text("The model's name")
REASON = OPEN.text("Why a figure is null")
ONE_HOSPITAL = OPEN.flag("Some cell's records all come from one hospital")
OUTCOME_CLASS = OPEN.text("The class of the outcome that the figures are about")
CAUSE = OPEN.text("In a Cox model, `event` or `competing`")
P_VALUE = ESTIMATE.real("Two-sided")

SIZE = {"n": COUNT.whole("Records"), "events": COUNT.whole("Those with the outcome")}
PREDICTOR = {"predictor": OPEN.text("Its column"), "label": OPEN.text("Its name for readers")}
EVALUATED = {
    "model": MODEL,
    "evaluation": OPEN.text("Which fits predicted which records"),
    "outcome_class": OUTCOME_CLASS,
}
VIEW = {
    "model": MODEL,
    "evaluation": EVALUATED["evaluation"],
    "subgroup": OPEN.text("`all`, or such as `site=ZGT`"),
    "outcome_class": OUTCOME_CLASS,
}
TEST = {
    "test": OPEN.text("Which test"),
    "statistic": ESTIMATE.real("Its statistic"),
    "df": ESTIMATE.real("Its degrees of freedom"),
    "p_value": P_VALUE,
    "reason": REASON,
}
CELLS = {
    "tp": COUNT.whole("Positive, with the outcome"),
    "fp": COUNT.whole("Positive, without it"),
    "fn": COUNT.whole("Negative, with it"),
    "tn": COUNT.whole("Negative, without it"),
}
ACCURACY = {
    **SHARE.interval("sensitivity", "Share of those with the outcome who are positive"),
    **SHARE.interval("specificity", "Share of the others who are negative"),
    **SHARE.interval("ppv", "Share of positives with the outcome"),
}
SENTENCE = {
    "message": PRIVATE.text("The summary, followed by its counts or its file"),
    "summary": OPEN.text("What was found, with no count of patients and no file's name"),
    **SIZE,
    "file": PRIVATE.text("The file that it is about"),
}
