title: Registry, death from prostate cancer within ten years
description: >
  Among prostate cancers in a registry, the chance of dying of the cancer within ten years of
  diagnosis. A man who dies of something else first cannot die of it, and the risk allows for that.
  It reflects the treatment that these men had.
table: registry_tumours
key: record_id
patient: patient_id
include:
  - {label: Prostate cancer, where: is_prostate}
  - {label: Aged 35 to 100, where: "age_years between 35 and 100"}
  - label: Any death is dated
    where: "survival_years is not null or vital_status is distinct from 'dead'"
outcome:
  column: died_of_prostate_cancer
  time: survival_years
  horizon: 10
  competing: died_of_other_cause
  label: Death from prostate cancer
predictors:
  age_years: {missing: refuse}
  psa_ng_ml: {transform: log2, floor: 0.1}
  gleason_score: {bands: [7, 8, 9], missing: level, range: [2, 10]}
models:
  full: {title: "Age, PSA and Gleason score", family: cox}
  gleason: {title: Age and Gleason score, family: cox, predictors: [age_years, gleason_score]}
subgroups: [race]
worklist_days: null
validation: {bootstrap: 200, seed: 1}
