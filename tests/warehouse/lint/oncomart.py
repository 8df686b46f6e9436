"""SQL of the same shape as each macro's, so that SQLFluff can lint the models without dbt."""


def current_records(name, given=None):
    return f"select * from {name}"


def with_code_bits(discharges, notable, positions, first_position_bit):
    return f"select * from {discharges} cross join {notable}"


def join_band(scheme, relation, column, values_from=None):
    return f"left join {scheme} on {relation}.{column} = {scheme}.amount"


def diagnosis_concepts():
    return ["prostate_cancer", "obesity"]


def diagnosis_columns():
    return ["dx1", "dx2"]


def _call(*arguments, **options):
    return f"macro({arguments[0]})"


loaded_diagnosis_columns = diagnosis_columns
days_from_test = exceeds = plain_code = well_formed = may_repeat = _call
