# CARET's serial PSA draws: `psa` in the R package ROCnReg (GPL). Load the file twice, with this
# mapping and with caret_results.yml.
#   oncomart ingest marker_subjects caret_psa.csv --mapping caret_subjects.yml
# t counts years from diagnosis, so day 0 is the diagnosis, or a matching day for a control.
columns:
  patient_id: id
  marker: {constant: psa}
  baseline_age_years: {sql: "round(cast(age as double) - cast(t as double), 1)"}
  diagnosis_day: {sql: "case when status = '1' then 0 end"}
  last_followup_day: {constant: 0}
where: "cast(t as double) <= 0"
