title: Soonklang 2021, points for advanced colorectal neoplasia
source: Soonklang et al., Medicine 2021;100:e26065
notes:
  - Fitted on 1,311 people aged 50 to 65 without symptoms, 53 with advanced neoplasia (AUC 0.774).
  - The paper gives no intercept, so this gives points, and a probability only once recalibrated.
  - The points follow from the paper's odds ratios, not from its rounded coefficients.
  - >-
    Errata: its 369 men should be 396; its exclusions add up to 89, not 93; its bootstrap AUC of
    0.722 lies outside its own interval.
predicts: {advanced: [], advanced_neoplasia: []}
inputs:
  age_years: {label: Age, unit: years, range: [50, 65]}
  bmi: {label: BMI, unit: kg/m², range: [10, 100]}
  alcohol_ever: {label: Ever drank alcohol, kind: boolean}
  smoker_ever: {label: Ever smoked, kind: boolean}
  fit_positive: {label: Positive FIT, kind: boolean}
terms:
  age_60_or_more: {input: age_years, at_least: 60}
  overweight: {input: bmi, at_least: 25, below: 30}
  obese: {input: bmi, at_least: 30}
variants:
  - scores:
      points:
        age_60_or_more: 3.5
        overweight: 1
        obese: 5
        alcohol_ever: 3.5
        smoker_ever: 5
        fit_positive: 10
