# patients.csv of the MIMIC-IV demo (Johnson et al., PhysioNet; ODbL). Its dates are shifted at
# random, so none is loaded.
#   oncomart ingest patients patients.csv --mapping mimic_patients.yml
columns:
  patient_id: subject_id
  sex: gender
