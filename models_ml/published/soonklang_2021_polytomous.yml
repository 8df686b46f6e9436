title: Soonklang 2021, three classes of colorectal finding
source: Soonklang et al., Medicine 2021;100:e26065
notes:
  - Fitted on 1,311 people aged 50 to 65 without symptoms. Both scores are log odds against average.
  - The paper's rules for the category overlap, so they are applied in order, in exact tenths.
  - The rule calls some people with a positive FIT moderate. A positive FIT still needs colonoscopy.
  - >-
    Errata: its Table 2 repeats the BMI row for alcohol, so the moderate score's alcohol term is
    unverified; the BMI rows of its Table 1 are swapped in the three-class columns.
classes: [average, moderate, advanced]
predicts: {advanced: [advanced], advanced_neoplasia: [advanced]}
inputs:
  age_years: {label: Age, unit: years, range: [50, 65]}
  sex: {label: Sex, kind: category, levels: [female, male]}
  bmi: {label: BMI, unit: kg/m², range: [10, 100]}
  alcohol_ever: {label: Ever drank alcohol, kind: boolean}
  smoker_ever: {label: Ever smoked, kind: boolean}
  fit_positive: {label: Positive FIT, kind: boolean}
terms:
  male: {input: sex, one_of: [male]}
  age_60_or_more: {input: age_years, at_least: 60}
  overweight: {input: bmi, at_least: 25, below: 30}
  obese: {input: bmi, at_least: 30}
variants:
  - scores:
      moderate: {intercept: -2.1, male: 0.5, overweight: 0.4, alcohol_ever: 0.4}
      advanced:
        intercept: -4.2
        male: 0.9
        age_60_or_more: 0.7
        obese: 1.0
        smoker_ever: 1.0
        fit_positive: 2.0
decimals: 1
categories:
  - label: advanced
    when_any: [{score: advanced, above: moderate}, {score: advanced, above: -2}]
  - {label: moderate, when_any: [{score: advanced, above: -3}]}
  - {label: average}
