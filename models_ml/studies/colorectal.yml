title: Colorectal screening
description: >
  The chance that a screening colonoscopy finds advanced neoplasia. The four recipes of
  Soonklang 2021 are refitted here, beside a model that keeps its predictors continuous.
table: colonoscopy_findings
key: record_id
patient: patient_id
site: site
date: exam_date
include:
  # If only exams with polyps had a finding, the cohort would hold nobody without any.
  - label: Exams without polyps are marked, by a polyp_count of 0 or a finding
    where: >
      select coalesce(bool_or(polyps_examined = 0), true)
      from marts.colonoscopy_findings where finding is not null
  - {label: No symptoms, where: not excluded_symptoms}
  - {label: No earlier colorectal cancer, where: not excluded_prior_cancer}
  - {label: No colonoscopy within 10 years, where: not excluded_recent_colonoscopy}
  - {label: Complete exam, where: not excluded_incomplete_exam}
  - {label: Every polyp retrieved, where: not excluded_polyp_not_retrieved}
outcome:
  column: finding
  label: Advanced neoplasia
  classes: [average, moderate, advanced]
  positive: advanced
predictors:
  sex: {levels: [female, male]}
  age_years: {bands: [60], missing: refuse}
  bmi: {bands: [25, 30]}
  family_history: {}
  alcohol_ever: {}
  smoker_ever: {}
  diabetes: {}
  fit_positive: {label: FIT result positive, missing: refuse}
models:
  continuous:
    title: Continuous predictors
    binary: true
    predictors:
      sex:
      age_years: {missing: refuse}
      bmi: {}
      family_history:
      alcohol_ever:
      smoker_ever:
      fit_positive:
  binary:
    title: Soonklang's binary recipe
    binary: true
    screen: 0.1
    selection: forward
    points: true
  polytomous: {title: Soonklang's three-class recipe, screen: 0.1, selection: forward}
  cart_binary:
    title: Tree for two classes
    family: tree
    binary: true
    options: &cart {max_depth: 4, min_leaf: 20, complexity: 0.002}
  cart_three_classes: {title: Tree for three classes, family: tree, options: *cart}
threshold: {sensitivity: 0.9}
rule: {label: Positive FIT, where: fit_positive}
subgroups: [sex]
enriched_above: 0.4
validation: {bootstrap: 1000, seed: 1}
