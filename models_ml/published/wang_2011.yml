title: Wang 2011, any prostate cancer
source: Wang et al., J Formos Med Assoc 2011;110:695
notes:
  - Fitted on 356 men without symptoms, 87 with cancer. The paper reports an AUC of 0.89.
  - A hyperechoic finding does not count as a hypoechoic nodule.
  - The paper gives no range of PSA. Everything above 50 ng/ml is one band.
  - "Erratum: the columns of its Table 2 are shifted, so no mean is taken from that table."
classes: [no_cancer, cancer]
predicts: {cancer: [cancer]}
threshold: 0.23
inputs:
  age_years: {label: Age, unit: years, range: [35, 89]}
  psa_ng_ml: {label: PSA, unit: ng/ml, range: [0, 20000]}
  dre_abnormal: {label: Abnormal rectal exam, kind: boolean}
  trus_echogenicity:
    {label: Ultrasound finding, kind: category, levels: [isoechoic, hypoechoic, hyperechoic]}
terms:
  nodule: {input: trus_echogenicity, one_of: [hypoechoic]}
  psa_7_to_10: {input: psa_ng_ml, above: 7, up_to: 10}
  psa_10_to_24: {input: psa_ng_ml, above: 10, up_to: 24}
  psa_24_to_50: {input: psa_ng_ml, above: 24, up_to: 50}
  psa_above_50: {input: psa_ng_ml, above: 50}
  age_65_to_75: {input: age_years, above: 65, up_to: 75}
  age_above_75: {input: age_years, above: 75}
variants:
  - scores:
      cancer:
        intercept: -4.88
        dre_abnormal: 1.11
        nodule: 0.75
        psa_7_to_10: 1.27
        psa_10_to_24: 2.02
        psa_24_to_50: 2.28
        psa_above_50: 3.93
        age_65_to_75: 1.23
        age_above_75: 1.66
