version: 2

# Each has its source's columns, with source_batch_id and source_line of the record's latest row.
# Plain dbt runs these tests. A refresh tests the marts, which it stores.
models:
  - name: stg_prostate_biopsies
    description: One row for each biopsy, with corrections applied.
  - name: stg_colonoscopies
    description: One row for each colonoscopy, with corrections applied.
  - name: stg_polyps
    description: One row for each polyp, with corrections applied.
    columns:
      - name: record_id
        data_tests:
          - relationships:
              arguments: {to: ref('stg_colonoscopies'), field: record_id}
              config: {severity: warn}
  - name: stg_marker_subjects
    description: One row for each person and marker, with corrections applied.
  - name: stg_marker_results
    description: One row for each laboratory result, with corrections applied.
    columns:
      - name: marker
        data_tests:
          - relationships:
              arguments: {to: ref('marker_settings'), field: marker}
              config: {severity: warn}
  - name: stg_discharges
    description: >
      One row for each discharge and year, with corrections applied. `has_diagnoses` says whether
      any file gave the record diagnosis columns.
    columns:
      - name: code_system
        data_tests:
          - accepted_values: {arguments: {values: [icd9cm, icd10cm]}}
  - name: stg_registry_cases
    description: One row for each tumour, with corrections applied.
  - name: stg_survey_adults
    description: One row for each respondent and year, with corrections applied.
  - name: stg_patients
    description: One row for each person, with corrections applied.
  - name: stg_encounters
    description: One row for each stay or visit, with corrections applied.
  - name: stg_diagnoses
    description: One row for each diagnosis, with corrections applied.
  - name: stg_lab_results
    description: One row for each laboratory result, with corrections applied.
