# admissions.csv of the MIMIC-IV demo. Its dates are shifted at random, so one year stands for all.
#   oncomart ingest encounters admissions.csv --mapping mimic_admissions.yml
columns:
  record_id: hadm_id
  patient_id: subject_id
  year: {constant: 2015}
  setting: {constant: inpatient}
