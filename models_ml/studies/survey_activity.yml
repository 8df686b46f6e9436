title: Survey, physical activity and prostate cancer
description: >
  Whether men aged 35 and over who exercise weekly report prostate cancer more or less often. The
  survey asks about both at once, so this is an association and not a risk.
table: survey_respondents
key: [record_id, year]
include:
  - {label: Men, where: "sex = 'male'"}
  - {label: Aged 35 and over, where: "age_years >= 35"}
outcome: {column: prostate_cancer, label: Ever told of prostate cancer, probability_label: Chance of a report}
predictors:
  age_years: {missing: refuse}
  vigorous_weekly: {label: Vigorous activity weekly, missing: refuse}
  moderate_weekly: {label: Moderate activity weekly, missing: refuse}
  strengthening_weekly: {label: Strengthening weekly, missing: refuse}
models:
  logistic: {title: Logistic regression}
describe: [race, bmi]
# NHIS drew a new design in 2016, so equal stratum numbers before and after it are different strata.
survey: {weight: weight, stratum: "(year >= 2016) || ':' || stratum", cluster: cluster}
worklist_days: null
validation: {bootstrap: 200, seed: 1}
