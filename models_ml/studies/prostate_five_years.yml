title: Prostate cancer within five years of a PSA test
description: >
  The chance of a prostate cancer diagnosis within five years of a screening PSA test. Every test
  counts for as long as its man was followed, so none is discarded for short follow-up. Deaths are
  not recorded, so this is the risk for a man who lives that long.
table: marker_tests
key: test_id
patient: patient_id
date: test_date
include:
  - {label: PSA tests, where: "marker = 'psa'"}
  - {label: Screening tests, where: not excluded_not_screening}
  - {label: Dated on the same scale as any diagnosis, where: not mixed_date_scales}
outcome: {column: cancer_ever, time: followup_years, horizon: 5, label: Prostate cancer}
diagnosed: "marker = 'psa' and diagnosis_day is not null"
maturity_days: 90  # for diagnoses to be reported
predictors:
  age_years: {}
  value: {label: Latest PSA, unit: ng/ml, transform: log2, floor: 0.1, spline: 3, missing: refuse}
  family_history: {}
models:
  full: {title: "PSA, age and family history", family: cox}
  value: {title: PSA alone, family: cox, predictors: [value]}
threshold: {specificity: 0.9}
rule: {label: PSA above 4 ng/ml, where: "marker = 'psa' and value > 4"}
severity: stage
enriched_above: 0.2
worklist_days: null
validation: {bootstrap: 200, seed: 1}
