version: 2

# Text is `string` here, which both DuckDB and Spark take.

models:
  - name: discharge_risk_factors
    description: >
      One row for each discharge, with a flag for each concept of the code_sets seed.
    config:
      contract: {enforced: false}  # the analyst's concepts add columns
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
              - malformed_codes >= 0 and truncated_codes >= 0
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
      - name: truncated_codes
        data_type: integer
        description: How many codes stop short of a listed one, and so leave its flag unknown.
      - name: source_batch_id
        data_type: string
        description: The batch of the record's latest row.
      - name: source_line
        data_type: bigint
        description: That row's line in its file.
      - name: age_band
        data_type: string
        description: Ten-year bands from 35-44 to 85+. Null under 35.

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
        description: Those to which no file has given diagnoses that can be read.
      - name: discharges_with_malformed_codes
        data_type: bigint
        description: Those with at least one malformed code.
      - name: malformed_codes
        data_type: bigint
        description: Codes that do not have the shape of the system's codes.
      - name: discharges_with_truncated_codes
        data_type: bigint
        description: Those with at least one truncated code.
      - name: truncated_codes
        data_type: bigint
        description: Codes that stop short of a listed one, as 278 does of 278.00.

unit_tests:
  - name: a_stay_that_arrives_both_ways_counts_once
    model: discharge_risk_factors
    overrides:
      macros: {oncomart.loaded_columns: [record_id]}
    given:
      - &flat
        input: ref('int_coded_discharges')
        format: csv
        rows: |
          record_id,year,patient_id,age_years
          both,2020,,34.9
          over_new_year,2019,a,35
          reused,2010,,85
      - {<<: *flat, input: ref('stg_discharges')}
      - {<<: *flat, input: "source('raw', 'discharges')"}
      - input: ref('int_inpatient_stays')
        format: csv
        rows: |
          record_id,year,patient_id,age_years
          both,2020,a,90
          over_new_year,2020,a,90
          reused,2020,a,90
      - input: ref('oncomart', 'bands')
        format: csv
        rows: |
          scheme,band,lower_edge,includes_edge
          adult_age,35-84,35,true
          adult_age,85+,85,true
    expect:
      format: csv
      rows: |
        record_id,year,age_band
        both,2020,
        over_new_year,2019,35-84
        reused,2010,85+
        reused,2020,85+
