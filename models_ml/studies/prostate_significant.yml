title: Prostate biopsy, significant cancer
description: >
  The chance that a prostate biopsy finds cancer of ISUP grade 2 or more, using PI-RADS where a
  man has had an MRI.
table: biopsies
key: record_id
patient: patient_id
site: site
date: exam_date
include:
  - {label: No earlier diagnosis of prostate cancer, where: "not previously_diagnosed"}
outcome:
  column: significant_cancer
  label: Significant prostate cancer (ISUP 2 or more)
  graded_among: cancer
diagnosed: cancer
predictors:
  age_years: {missing: refuse}
  psa_ng_ml: {transform: log2, floor: 0.1, missing: refuse}
  prostate_volume_ml: {transform: log2}
  pirads: {bands: [3, 4, 5], missing: level}
  dre_abnormal: {}
  prior_negative_biopsy: {}
  family_history: {}
  african_ancestry: {}
models:
  with_mri: {title: With PI-RADS}
  without_mri:
    title: Without MRI
    predictors:
      [age_years, psa_ng_ml, prostate_volume_ml, dre_abnormal, prior_negative_biopsy,
       family_history, african_ancestry]
threshold: {sensitivity: 0.95}
rule: {label: PSA above 4 ng/ml, where: psa_above_4}
severity: isup_grade
describe: [psa_density]
validation: {bootstrap: 1000, seed: 1}
