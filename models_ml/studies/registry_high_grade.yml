title: Registry, high grade if cancer is present
description: >
  Among prostate cancers in a registry, the chance of a Gleason score of 8 or more. It says nothing
  about whether a man has cancer.
table: registry_tumours
key: record_id
patient: patient_id
include:
  - {label: Prostate cancer, where: is_prostate}
  - {label: Aged 35 to 100, where: "age_years between 35 and 100"}
outcome:
  column: high_grade
  label: Gleason 8 or more, if cancer is present
  probability_label: Chance, if cancer is present,
predictors:
  age_years: {missing: refuse}
  race: {missing: level}
  psa_ng_ml: {transform: log2, floor: 0.1, missing: refuse}
models:
  logistic: {title: Logistic regression}
  knn: {title: Nearest neighbours, family: knn}
  naive_bayes: {title: Naive Bayes, family: naive_bayes}
  tree: {title: Decision tree, family: tree}
  svm_linear: {title: Linear support vector machine, family: svm_linear}
  svm_kernel: {title: Kernel support vector machine, family: svm_kernel}
  network: {title: Neural network, family: network}
  boosting: {title: Gradient boosting, family: boosting}
subgroups: [race]
worklist_days: null
validation: {bootstrap: 0, holdout: 0.15, folds: 5, seed: 1}
