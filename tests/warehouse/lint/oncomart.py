"""SQL of the same shape as each macro's, so that SQLFluff can lint the models without dbt."""


def current_records(name, given=None):
    return f"select * from {name}"


def judge_codes(spellings, concepts):
    return f"select * from {spellings}"


def with_code_bits(discharges, judged, positions, concepts):
    return f"select * from {discharges} cross join {judged}"


def concept_flags(concepts, has_codes=None):
    return "bits as flags"


def join_band(scheme, relation, column, values_from=None):
    return f"left join {scheme} on {relation}.{column} = {scheme}.amount"


def diagnosis_concepts():
    return ["prostate_cancer", "obesity"]


def diagnosis_columns(source=None):
    return ["dx1", "dx2"]


def _call(*arguments, **options):
    return f"macro({arguments[0]})"


loaded_columns = diagnosis_columns
age_on = days_from_test = exceeds = plain_code = well_formed = may_repeat = _call
