title: Prostate Cancer Prevention Trial risk calculator 2.0
source: Ankerst et al., Urology 2014;83:1362-7
notes:
  - Low grade is a Gleason score under 7; high grade is 7 or more (ISUP 2 or more).
  - Each pattern of unknown inputs has its own coefficients.
  - Its web page treats an unknown rectal exam or family history as no, so results can differ there.
classes: [no_cancer, low_grade, high_grade]
predicts: {cancer: [low_grade, high_grade], significant_cancer: [high_grade]}
inputs:
  psa_ng_ml: {label: PSA, unit: ng/ml, range: [0, 50]}
  age_years: {label: Age, unit: years, range: [55, 90]}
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
        {intercept: -3.00215469, log2_psa: 0.25613390, age_years: 0.01643637,
         african_ancestry: 0.12172599, prior_negative_biopsy: -0.45533257,
         dre_abnormal: -0.03864628, family_history: 0.27197219}
      high_grade:
        {intercept: -7.05304534, log2_psa: 0.70489441, age_years: 0.04753804,
         african_ancestry: 1.04174529, prior_negative_biopsy: -0.21409933, dre_abnormal: 0.40068434,
         family_history: 0.22467348}
  - unknown: [family_history]
    scores:
      low_grade:
        {intercept: -2.89648245, log2_psa: 0.25904098, age_years: 0.01559192,
         african_ancestry: 0.11996693, prior_negative_biopsy: -0.45444000,
         dre_abnormal: -0.03729244}
      high_grade:
        {intercept: -6.96119633, log2_psa: 0.70674359, age_years: 0.04676393,
         african_ancestry: 1.03937720, prior_negative_biopsy: -0.21100921, dre_abnormal: 0.40319606}
  - unknown: [dre_abnormal]
    scores:
      low_grade:
        {intercept: -3.01529063, log2_psa: 0.25578861, age_years: 0.01654912,
         african_ancestry: 0.12327661, prior_negative_biopsy: -0.45825158,
         family_history: 0.27183869}
      high_grade:
        {intercept: -6.94522156, log2_psa: 0.70637260, age_years: 0.04697087,
         african_ancestry: 1.02065099, prior_negative_biopsy: -0.18320006,
         family_history: 0.23044734}
  - unknown: [dre_abnormal, family_history]
    scores:
      low_grade:
        {intercept: -2.90917471, log2_psa: 0.25872451, age_years: 0.01570165,
         african_ancestry: 0.12141077, prior_negative_biopsy: -0.45729181}
      high_grade:
        {intercept: -6.85264083, log2_psa: 0.70797314, age_years: 0.04621214,
         african_ancestry: 1.01887797, prior_negative_biopsy: -0.17972927}
  - unknown: [prior_negative_biopsy]
    scores:
      low_grade:
        {intercept: -2.90933651, log2_psa: 0.23803667, age_years: 0.01447269,
         african_ancestry: 0.11443251, dre_abnormal: -0.06592322, family_history: 0.27128248}
      high_grade:
        {intercept: -6.99449483, log2_psa: 0.69530025, age_years: 0.04637911,
         african_ancestry: 1.03847001, dre_abnormal: 0.38651649, family_history: 0.22287791}
  - unknown: [prior_negative_biopsy, family_history]
    scores:
      low_grade:
        {intercept: -2.80429793, log2_psa: 0.24127801, age_years: 0.01363705,
         african_ancestry: 0.11165777, dre_abnormal: -0.06487585}
      high_grade:
        {intercept: -6.90681925, log2_psa: 0.69720305, age_years: 0.04566552,
         african_ancestry: 1.03622425, dre_abnormal: 0.38925765}
  - unknown: [prior_negative_biopsy, dre_abnormal]
    scores:
      low_grade:
        {intercept: -2.92983751, log2_psa: 0.23714373, age_years: 0.01463232,
         african_ancestry: 0.11765430, family_history: 0.27095959}
      high_grade:
        {intercept: -6.90439295, log2_psa: 0.69799874, age_years: 0.04608130,
         african_ancestry: 1.01787561, family_history: 0.22913998}
  - unknown: [prior_negative_biopsy, dre_abnormal, family_history]
    scores:
      low_grade:
        {intercept: -2.81814489, log2_psa: 0.24044370, age_years: 0.01370219,
         african_ancestry: 0.12000825}
      high_grade:
        {intercept: -6.84249970, log2_psa: 0.70043815, age_years: 0.04574460,
         african_ancestry: 1.01699029}
