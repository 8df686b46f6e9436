# The National Hospital Discharge Survey 2010, as the CDC ships it (public domain).
#   oncomart ingest discharges FILE --layout nhds_layout.csv --mapping nhds_fixed_width.yml
columns:
  year: {sql: "century || year_in_century"}
  code_system: {constant: icd9cm}
  # Infants' ages are in months (2) or days (3).
  age_years: {sql: "case when age_unit = '1' then age when age_unit in ('2', '3') then '0' end"}
  sex: {values: {1: male, 2: female}}
  race:
    values: {1: white, 2: black, 3: native_american, 4: asian_pacific, 5: asian_pacific, 6: other, 8: other}
    missing: [9]
