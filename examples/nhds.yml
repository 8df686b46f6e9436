# The National Hospital Discharge Survey 2010, as the R package nhds has it (public domain).
#   oncomart ingest discharges nhds2010.csv.gz --mapping nhds.yml
columns:
  record_id: id
  year: {constant: 2010}
  code_system: {constant: icd9cm}
  # Infants' ages are in days or months.
  age_years: {sql: "case when age_unit = 'years' then age when age_unit in ('months', 'days') then '0' end"}
  race:
    values:
      native_island: asian_pacific
      native_continental: native_american
      multiple: other
  weight: weighting
