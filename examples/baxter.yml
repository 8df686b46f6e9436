# data/metadata.tsv of github.com/SchlossLab/Baxter_glne007Modeling_GenomeMed_2015 (MIT).
#   oncomart ingest colonoscopies metadata.tsv --mapping baxter.yml
columns:
  record_id: sample
  bmi: {from: BMI, missing: ["0"]}
  family_history: Hx_Fam_CRC
  smoker_ever: Smoke
  diabetes: Diabetic
  fit_ng_ml: fit_result
  fit_positive: {sql: "cast(fit_result as double) >= 100"}
  finding:
    from: Dx_Bin
    values:
      Normal: average
      High Risk Normal: average
      Adenoma: moderate
      adv Adenoma: advanced
      Cancer: advanced
