title: Prostate screening with PSA velocity
description: >
  The chance of a prostate cancer diagnosis within 12 months of a PSA test, and whether the rate of
  change adds anything to the last value. The three-test velocity is the mean of two yearly rates.
table: marker_tests
key: test_id
patient: patient_id
date: test_date
include:
  - {label: PSA tests, where: "marker = 'psa'"}
  - {label: Screening tests, where: not excluded_not_screening}
  - {label: Has an earlier test, where: not is_first}
outcome: {column: cancer, label: Prostate cancer within the horizon}
diagnosed: "marker = 'psa' and diagnosis_day is not null"
maturity_days: 455  # the 12-month horizon, and 90 days for diagnoses to be reported
predictors:
  age_years: {}
  value: {label: Latest PSA, unit: ng/ml, transform: log2, floor: 0.1, missing: refuse}
  velocity_per_year: {label: PSA velocity, unit: ng/ml a year, missing: refuse}
  three_test_velocity_per_year: {label: Three-test PSA velocity, unit: ng/ml a year}
models:
  value: {title: Last value and age, predictors: [age_years, value]}
  value_and_velocity:
    title: Last value, age and velocity
    predictors: [age_years, value, velocity_per_year]
  three_tests:
    title: Last value, age and three-test velocity
    predictors: [age_years, value, three_test_velocity_per_year]
    only: {label: tests with two before them, where: three_test_velocity_per_year is not null}
  last_pair_value:
    title: Last value alone, at each man's last test
    predictors: [value]
    only: &last
      label: each man's last screening test
      where: >
        test_id in (select arg_max(test_id, day) from marts.marker_tests
                    where marker = 'psa' and not excluded_not_screening group by patient_id)
  last_pair_velocity:
    title: Velocity alone, at each man's last test
    predictors: [velocity_per_year]
    only: *last
threshold: {specificity: 0.9}
rule: {label: PSA above 4 ng/ml, where: "marker = 'psa' and value > 4"}
screening: {marker_cutoff: 4, specificity: 0.9}
severity: stage
enriched_above: 0.06
validation: {bootstrap: 200, seed: 1}
