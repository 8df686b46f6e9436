title: Asia-Pacific Colorectal Screening score
source: Yeoh et al., Gut 2011;60:1236-41
notes:
  - For Asian adults without symptoms. It gives points and a tier, not a probability.
  - >-
    Among the paper's 1,892 validation subjects, advanced neoplasia was found in 1.3% of the average
    tier, 3.2% of the moderate tier and 5.2% of the high tier.
  - The points were taken from three implementations that agree, not from the paper itself.
  - The modified APCS, which adds BMI, is a different score.
predicts: {advanced: [], advanced_neoplasia: []}
inputs:
  age_years: {label: Age, unit: years, range: [18, 124]}
  sex: {label: Sex, kind: category, levels: [female, male]}
  family_history: {label: Family history, kind: boolean}
  smoker_ever: {label: Ever smoked, kind: boolean}
terms:
  age_50_to_69: {input: age_years, at_least: 50, below: 70}
  age_70_or_more: {input: age_years, at_least: 70}
  male: {input: sex, one_of: [male]}
variants:
  - scores:
      points: {age_50_to_69: 2, age_70_or_more: 3, male: 1, family_history: 2, smoker_ever: 1}
categories:
  - {label: high, when_any: [{score: points, above: 3}]}
  - {label: moderate, when_any: [{score: points, above: 1}]}
  - {label: average}
