title: Prostate Biopsy Collaborative Group risk calculator
source: Ankerst et al., Eur Urol 2018;74:197-203
notes:
  - For men already judged to need a biopsy.
  - Low grade is a Gleason score under 7; high grade is 7 or more (ISUP 2 or more).
  - Each pattern of unknown inputs has its own coefficients.
classes: [no_cancer, low_grade, high_grade]
predicts: {cancer: [low_grade, high_grade], significant_cancer: [high_grade]}
inputs:
  psa_ng_ml: {label: PSA, unit: ng/ml, range: [2, 50]}
  age_years: {label: Age, unit: years, range: [40, 90]}
  african_ancestry: {label: African ancestry, kind: boolean}
  prior_negative_biopsy: {label: Earlier negative biopsy, kind: boolean, optional: true}
  dre_abnormal: {label: Abnormal rectal exam, kind: boolean, optional: true}
  family_history: {label: Family history, kind: boolean, optional: true}
terms:
  log2_psa: {input: psa_ng_ml, transform: log2}
variants:
  - unknown: []
    scores:
      low_grade:
        {intercept: -2.44052108, log2_psa: 0.13617244, age_years: 0.01780617,
         african_ancestry: 0.78721039, prior_negative_biopsy: -0.83613721, dre_abnormal: 0.04612721,
         family_history: 0.33233636}
      high_grade:
        {intercept: -6.36851856, log2_psa: 0.79996510, age_years: 0.05566536,
         african_ancestry: 0.61596975, prior_negative_biopsy: -1.27437249, dre_abnormal: 0.85780143,
         family_history: 0.61003848}
  - unknown: [family_history]
    scores:
      low_grade:
        {intercept: -2.29687989, log2_psa: 0.13785591, age_years: 0.01758914,
         african_ancestry: 0.63876791, prior_negative_biopsy: -0.86200471, dre_abnormal: 0.07193350}
      high_grade:
        {intercept: -6.06621401, log2_psa: 0.76053930, age_years: 0.05509847,
         african_ancestry: 0.51701373, prior_negative_biopsy: -1.38390751, dre_abnormal: 0.83442202}
  - unknown: [dre_abnormal]
    scores:
      low_grade:
        {intercept: -2.64840984, log2_psa: 0.13125283, age_years: 0.02044166,
         african_ancestry: 0.81792881, prior_negative_biopsy: -0.98610357,
         family_history: 0.31447017}
      high_grade:
        {intercept: -6.70538152, log2_psa: 0.77635003, age_years: 0.06542705,
         african_ancestry: 0.52401464, prior_negative_biopsy: -1.43681965,
         family_history: 0.55443478}
  - unknown: [prior_negative_biopsy]
    scores:
      low_grade:
        {intercept: -2.16147411, log2_psa: 0.07409519, age_years: 0.01322988,
         african_ancestry: 0.76131045, dre_abnormal: 0.05397516, family_history: 0.29246219}
      high_grade:
        {intercept: -5.99897055, log2_psa: 0.70727793, age_years: 0.04992968,
         african_ancestry: 0.56485952, dre_abnormal: 0.89154384, family_history: 0.56910873}
  - unknown: [dre_abnormal, family_history]
    scores:
      low_grade:
        {intercept: -2.49050385, log2_psa: 0.12961272, age_years: 0.02020429,
         african_ancestry: 0.67674970, prior_negative_biopsy: -0.97275826}
      high_grade:
        {intercept: -6.41089002, log2_psa: 0.74110558, age_years: 0.06476911,
         african_ancestry: 0.42814591, prior_negative_biopsy: -1.50274350}
  - unknown: [prior_negative_biopsy, family_history]
    scores:
      low_grade:
        {intercept: -2.01851079, log2_psa: 0.06745424, age_years: 0.01263369,
         african_ancestry: 0.63938472, dre_abnormal: 0.08562844}
      high_grade:
        {intercept: -5.68203352, log2_psa: 0.65059244, age_years: 0.04883786,
         african_ancestry: 0.49214793, dre_abnormal: 0.87421554}
  - unknown: [prior_negative_biopsy, dre_abnormal]
    scores:
      low_grade:
        {intercept: -2.39161580, log2_psa: 0.06129651, age_years: 0.01600515,
         african_ancestry: 0.81132928, family_history: 0.27501639}
      high_grade:
        {intercept: -6.42320154, log2_psa: 0.67779036, age_years: 0.06092178,
         african_ancestry: 0.50429130, family_history: 0.50805684}
  - unknown: [prior_negative_biopsy, dre_abnormal, family_history]
    scores:
      low_grade:
        {intercept: -2.23794923, log2_psa: 0.05343098, age_years: 0.01553627,
         african_ancestry: 0.69593716}
      high_grade:
        {intercept: -6.13292904, log2_psa: 0.62979529, age_years: 0.06002002,
         african_ancestry: 0.43816016}
