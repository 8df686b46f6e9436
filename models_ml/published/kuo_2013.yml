title: Kuo 2013, any prostate cancer at a first biopsy
source: >-
  Kuo et al., Chinese nomogram to predict probability of positive initial prostate biopsy,
  Asian J Androl 2013
notes:
  - For first biopsies only. Fitted on 697 men (AUC 0.888) and validated on 196 (AUC 0.827).
  - The ranges are those of the paper's own men. Band edges that it leaves open are our reading.
  - >-
    Erratum: the paper's worked example (72 years, PSA 8.5, 20 ml, normal rectal exam, hyperechoic)
    says 45%, but its Table 3 gives 53.0%. This equation follows the table.
  - In that table, risk falls as PSA rises from the 6.7-11.2 band to the 11.3-31.5 band.
  - "Erratum: its AUC of 0.747 for PSA alone looks too low; its own counts give 0.816."
classes: [no_cancer, cancer]
predicts: {cancer: [cancer]}
inputs:
  age_years: {label: Age, unit: years, range: [29, 96]}
  psa_ng_ml: {label: PSA, unit: ng/ml, range: [0.1, 100]}
  prostate_volume_ml: {label: Prostate volume, unit: ml, range: [6, 233]}
  dre_abnormal: {label: Abnormal rectal exam, kind: boolean}
  trus_echogenicity:
    {label: Ultrasound finding, kind: category, levels: [isoechoic, hypoechoic, hyperechoic]}
  prior_negative_biopsy:
    {label: Earlier negative biopsy, kind: boolean, range: [0, 0], optional: true}
terms:
  age_65_to_70: {input: age_years, at_least: 65, below: 71}
  age_71_to_75: {input: age_years, at_least: 71, below: 76}
  age_76_or_more: {input: age_years, at_least: 76}
  volume_under_28: {input: prostate_volume_ml, below: 28}
  volume_28_to_39: {input: prostate_volume_ml, at_least: 28, below: 39}
  volume_39_to_54: {input: prostate_volume_ml, at_least: 39, up_to: 54}
  psa_second_quartile: {input: psa_ng_ml, at_least: 6.7, up_to: 11.2}
  psa_third_quartile: {input: psa_ng_ml, above: 11.2, up_to: 31.5}
  psa_top_quartile: {input: psa_ng_ml, above: 31.5}
  trus_abnormal: {input: trus_echogenicity, one_of: [hypoechoic, hyperechoic]}
variants:
  - scores:
      cancer:
        intercept: -5.141
        age_65_to_70: 0.51
        age_71_to_75: 0.67
        age_76_or_more: 0.82
        volume_under_28: 1.40
        volume_28_to_39: 0.78
        volume_39_to_54: 0.26
        psa_second_quartile: 1.95
        psa_third_quartile: 1.61
        psa_top_quartile: 3.68
        dre_abnormal: 1.25
        trus_abnormal: 1.24
