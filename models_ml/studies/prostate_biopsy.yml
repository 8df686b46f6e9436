title: Prostate biopsy, any cancer
description: >
  The chance that a prostate biopsy finds cancer of any grade. The recipes of Wang 2011 and
  Kuo 2013 are refitted here, beside a model that keeps its predictors continuous.
table: biopsies
key: record_id
patient: patient_id
site: site
date: exam_date
include:
  - {label: No earlier diagnosis of prostate cancer, where: "not previously_diagnosed"}
outcome: {column: cancer, label: Any prostate cancer}
predictors:
  age_years: {missing: refuse}
  psa_ng_ml: {transform: log2, floor: 0.1, spline: 3, missing: refuse}
  prostate_volume_ml: {transform: log2}
  dre_abnormal: {}
  trus_echogenicity: {levels: [isoechoic, [hypoechoic, hyperechoic]]}
  prior_negative_biopsy: {}
  family_history: {}
  african_ancestry: {}
models:
  continuous: {title: Continuous predictors}
  wang_recipe:
    title: Wang's recipe
    selection: forward
    predictors:
      age_years: {bands: [65, 75], closed: right, missing: refuse}
      psa_ng_ml: {bands: [7, 10, 24, 50], closed: right, missing: refuse}
      dre_abnormal: {}
      trus_echogenicity: {levels: [[isoechoic, hyperechoic], hypoechoic]}
  kuo_recipe:
    title: Kuo's recipe
    selection: backward
    predictors:
      age_years: {bands: quartiles, missing: refuse}
      psa_ng_ml: {bands: quartiles, missing: refuse}
      prostate_volume_ml: {bands: quartiles, reference: last}
      dre_abnormal: {}
      trus_echogenicity: {levels: [isoechoic, [hypoechoic, hyperechoic]]}
threshold: {sensitivity: 0.95}
rule: {label: PSA above 4 ng/ml, where: psa_above_4}
severity: isup_grade
describe: [psa_density, cores]
combinations:
  - {label: PSA above 4, where: psa_above_4}
  - {label: Abnormal rectal exam, where: dre_abnormal}
  - {label: Hypoechoic nodule, where: hypoechoic_nodule}
validation: {bootstrap: 1000, seed: 1}
