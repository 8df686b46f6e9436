version: 2

# Text is `string` here, which both DuckDB and Spark take.

models:
  - name: discharge_risk_factors
    description: >
      One row for each discharge, with a flag for each concept of the code_sets seed.
    config:
      meta: {key: &key [record_id, year], built_by: [record_id]}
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
      - {name: record_id, data_type: string}
      - {name: year, data_type: integer}
      - {name: code_system, data_type: string}
      - {name: patient_id, data_type: string}
      - {name: age_years, data_type: double}
      - {name: sex, data_type: string}
      - {name: race, data_type: string}
      - {name: hospital_id, data_type: string}
      - {name: stratum, data_type: string}
      - {name: weight, data_type: double}
      - name: age_band
        data_type: string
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
        data_type: string
        description: The batch of the record's latest row.
      - name: source_line
        data_type: bigint
        description: That row's line in its file.

  - name: discharge_code_quality
    description: >
      One row for each batch, year and code system, counting the codes that could not be read.
    columns:
      - name: source_batch_id
        data_type: string
        description: The batch of the records' latest rows.
      - name: year
        data_type: integer
        description: The year of discharge.
      - name: code_system
        data_type: string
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

unit_tests:
  - name: codes_match_within_their_system_however_they_are_written
    model: discharge_risk_factors
    overrides:
      macros: {oncomart.loaded_diagnosis_columns: [dx1, dx2]}
    given:
      - input: ref('stg_discharges')
        format: csv
        rows: |
          record_id,code_system,age_years,has_diagnoses,dx1,dx2
          plain,icd9cm,34.9,true,185,2780
          dotted,icd9cm,35,true,4019,v10.46
          longer_code,icd9cm,,true,0185,1850
          icd10,icd10cm,85,true,c61,
          wrong_system,icd10cm,,true,185,2780
          no_codes,icd9cm,,true,,
          no_code_columns,icd9cm,,false,,
      - input: source('raw', 'discharges')
        format: csv
        rows: |
          code_system,age_years,dx1,dx2
          icd9cm,34.9,185,2780
          icd9cm,35,4019,v10.46
          icd9cm,,0185,1850
          icd10cm,85,c61,
      - input: ref('code_sets')
        format: csv
        rows: |
          concept,code_system,code
          prostate_cancer,icd9cm,185
          prostate_cancer,icd9cm,V1046
          prostate_cancer,icd10cm,C61
          obesity,icd9cm,278.0
      - input: ref('bands')
        format: csv
        rows: |
          scheme,band,lower_edge,includes_edge
          adult_age,35-84,35,true
          adult_age,85+,85,true
    expect:
      format: csv
      rows: |
        record_id,prostate_cancer,obesity,malformed_codes,age_band
        plain,true,true,0,
        dotted,true,false,0,35-84
        longer_code,false,false,0,
        icd10,true,false,0,85+
        wrong_system,false,false,2,
        no_codes,false,false,0,
        no_code_columns,,,0,
