title: Ovarian screening with CA-125 velocity
description: >
  The chance of invasive ovarian, tubal or peritoneal cancer within 12 months of a screening test
  (Xu 2012). The paper's last-pair model is refitted for comparison only: a clinic never knows that
  a test is the last, so patients are scored by a model of every consecutive pair.
table: marker_tests
key: test_id
patient: patient_id
date: test_date
include:
  - {label: CA-125 tests, where: "marker = 'ca125'"}
  - {label: Screening tests, where: not excluded_not_screening}
  - {label: No earlier oophorectomy, where: not excluded_oophorectomy}
  - {label: Aged 55 to 74, where: "coalesce(age_years >= 55 and age_years < 75, true)"}
  - {label: Has an earlier test, where: not is_first}
  - {label: At least 6 months after it, where: "interval_months >= 6"}
outcome: {column: cancer, label: Ovarian cancer within the horizon}
diagnosed: "marker = 'ca125' and diagnosis_day is not null"
maturity_days: 455  # the 12-month horizon, and 90 days for diagnoses to be reported
predictors:
  family_history: {missing: refuse}
  baseline_age_years: {missing: refuse}
  months_from_baseline: {label: Baseline to the earlier test, unit: months, missing: refuse}
  interval_months: {label: Time between the tests, unit: months, missing: refuse}
  previous_value: {label: Earlier CA-125, unit: U/ml, missing: refuse}
  velocity_per_month: {label: CA-125 velocity, unit: U/ml a month, missing: refuse}
models:
  every_pair: {title: Every pair}
  every_pair_logs:
    title: Every pair, on logarithms
    predictors:
      family_history:
      baseline_age_years:
      previous_value: {transform: log2, floor: 1, missing: refuse}
      value: {label: Latest CA-125, unit: U/ml, transform: log2, floor: 1, missing: refuse}
  last_pair:
    title: The paper's last pair
    only:
      label: each woman's last screening test
      where: >
        test_id in (select arg_max(test_id, day) from marts.marker_tests
                    where marker = 'ca125' and not excluded_not_screening group by patient_id)
threshold: {specificity: 0.98}
rule: {label: CA-125 of 35 U/ml or more, where: "marker = 'ca125' and value >= 35"}
screening: {marker_cutoff: 35, velocity_cutoff: 2, specificity: 0.98}
severity: stage
enriched_above: 0.02
validation: {bootstrap: 200, seed: 1}
