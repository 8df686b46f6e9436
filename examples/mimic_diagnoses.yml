# diagnoses_icd.csv of the MIMIC-IV demo.
#   oncomart ingest diagnoses diagnoses_icd.csv --mapping mimic_diagnoses.yml
columns:
  patient_id: subject_id
  record_id: hadm_id
  code: icd_code
  code_system: icd_version
  position: seq_num
# A spreadsheet did strip the zeros from the copy that the tests read, but no code that began with
# one has become a listed code. PhysioNet's own file does not need this line.
leading_zeros: kept
