title: Inpatients with prostate cancer on record
description: >
  Which discharges of men aged 35 and over record prostate cancer, present or past (Alqahtani 2014).
  The outcome is having had the cancer, not getting it, so the output is not a risk. A discharge is
  not a person.
table: discharge_risk_factors
key: [record_id, year]
patient: patient_id
hospital: hospital_id
include:
  - {label: Men, where: "sex = 'male'"}
  - {label: Aged 35 and over, where: "age_years >= 35"}
outcome:
  column: prostate_cancer
  label: Prostate cancer on record, present or past
  probability_label: Chance of a record
predictors:
  age_years: {missing: refuse}
  race: {missing: level}
  family_history_prostate_cancer: {}
  family_history_other_cancer: {}
  obesity: {}
  alcohol_related_disorder: {}
  tobacco_use_disorder: {}
  fatty_acid_oxidation_disorder: {}
  pure_hypercholesterolemia: {}
  vitamin_d_deficiency: {}
  prostate_inflammation: {}
  vasectomy: {}
  essential_hypertension: {}
models:
  logistic: {title: Logistic regression}
  logistic_age_bands:
    title: Logistic regression with age bands
    predictors:
      age_years: {bands: [45, 55, 65, 75, 85], missing: refuse}
      race:
      family_history_prostate_cancer:
      family_history_other_cancer:
      obesity:
      alcohol_related_disorder:
      tobacco_use_disorder:
      fatty_acid_oxidation_disorder:
      pure_hypercholesterolemia:
      vitamin_d_deficiency:
      prostate_inflammation:
      vasectomy:
      essential_hypertension:
  knn: {title: Nearest neighbours, family: knn}
  naive_bayes: {title: Naive Bayes, family: naive_bayes}
  tree: {title: Decision tree, family: tree}
  svm_linear: {title: Linear support vector machine, family: svm_linear}
  svm_kernel: {title: Kernel support vector machine, family: svm_kernel}
  network: {title: Neural network, family: network}
  boosting: {title: Gradient boosting, family: boosting}
subgroups: [race, age_band]
describe: [age_band]
survey: {weight: weight, stratum: "year || ':' || stratum", cluster: hospital_id}
worklist_days: null
validation: {bootstrap: 0, holdout: 0.15, folds: 5, seed: 1}
