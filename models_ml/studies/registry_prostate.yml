title: Registry, prostate against other male genital tumours
description: >
  The thesis's analysis of SEER (Alqahtani 2014), kept as a warning. A registry holds no one who is
  free of cancer, and PSA and Gleason score are recorded only once prostate cancer is diagnosed,
  so the leakage check keeps these models from scoring anyone.
table: registry_tumours
key: record_id
patient: patient_id
include:
  - {label: Male genital tumour, where: male_genital}
  - {label: Aged 35 to 100, where: "age_years between 35 and 100"}
outcome: {column: is_prostate, label: The tumour is prostate cancer, probability_label: Chance}
predictors:
  age_years: {}
  race: {missing: level}
  psa_ng_ml: {transform: log2, floor: 0.1, missing: level}
  psa_interpretation: {missing: level}
  gleason_score: {missing: level}
  tumour_size_mm: {missing: level}
models:
  logistic: {title: Logistic regression}
  knn: {title: Nearest neighbours, family: knn}
  naive_bayes: {title: Naive Bayes, family: naive_bayes}
  tree: {title: Decision tree, family: tree}
  svm_linear: {title: Linear support vector machine, family: svm_linear}
  svm_kernel: {title: Kernel support vector machine, family: svm_kernel}
  network: {title: Neural network, family: network}
  boosting: {title: Gradient boosting, family: boosting}
worklist_days: null
validation: {bootstrap: 0, holdout: 0.15, folds: 5, seed: 1}
