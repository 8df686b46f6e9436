version: 2

models:
  - name: discharge_risk_factors
    description: >
      One row for each discharge, with a flag for each concept of the code_sets seed.
    config:
      meta: {key: &key [record_id, year], appends: true}
    data_tests:
      - one_row_for_each:
          name: discharge_risk_factors_have_unique_keys
          arguments: {key: *key}
      - every_row:
          name: discharge_risk_factors_are_consistent
          arguments:
            satisfies:
              - record_id is not null and year is not null
              - malformed_codes between 0 and 40
    columns:
      - {name: record_id, data_type: varchar}
      - {name: year, data_type: integer}
      - {name: code_system, data_type: varchar}
      - {name: patient_id, data_type: varchar}
      - {name: age_years, data_type: double}
      - {name: sex, data_type: varchar}
      - {name: race, data_type: varchar}
      - {name: hospital_id, data_type: varchar}
      - {name: stratum, data_type: varchar}
      - {name: weight, data_type: double}
      - name: age_band
        data_type: varchar
        description: Ten-year bands from 35-44 to 85+. Null under 35.
      - {name: prostate_cancer, data_type: boolean}
      - {name: family_history_prostate_cancer, data_type: boolean}
      - {name: family_history_other_cancer, data_type: boolean}
      - {name: alcohol_related_disorder, data_type: boolean}
      - {name: tobacco_use_disorder, data_type: boolean}
      - {name: obesity, data_type: boolean}
      - {name: essential_hypertension, data_type: boolean}
      - {name: pure_hypercholesterolemia, data_type: boolean}
      - {name: fatty_acid_oxidation_disorder, data_type: boolean}
      - {name: vitamin_d_deficiency, data_type: boolean}
      - {name: prostate_inflammation, data_type: boolean}
      - {name: vasectomy, data_type: boolean}
      - name: malformed_codes
        data_type: integer
        description: How many codes do not have the shape of the row's code system.
      - name: source_batch_id
        data_type: varchar
        description: The batch of the record's latest row.
      - name: source_line
        data_type: bigint
        description: That row's line in its file.

  - name: discharge_code_quality
    description: >
      One row for each batch, year and code system, counting the codes that could not be read.
    columns:
      - name: source_batch_id
        data_type: varchar
        description: The batch of the records' latest rows.
      - name: year
        data_type: integer
        description: The year of discharge.
      - name: code_system
        data_type: varchar
        description: The system that the codes were declared to be in.
      - name: discharges
        data_type: bigint
        description: All discharges.
      - name: discharges_without_diagnoses
        data_type: bigint
        description: Those to which no file has given diagnosis columns.
      - name: discharges_with_malformed_codes
        data_type: bigint
        description: Those with at least one malformed code.
      - name: malformed_codes
        data_type: bigint
        description: Codes that do not have the shape of the system's codes.
