# CARET's serial PSA draws; see caret_subjects.yml.
#   oncomart ingest marker_results caret_psa.csv --mapping caret_results.yml
columns:
  patient_id: id
  marker: {constant: psa}
  day: {sql: "cast(t as double) * 365.25"}
  value: marker1
# Only controls have draws after day 0, so keeping those would give the outcome away.
where: "cast(t as double) <= 0"
