version: 2

models:
  - name: registry_tumours
    description: >
      One row for each tumour in the registry. Columns without a description are those of the
      registry_cases source.
    config:
      meta: {key: &key [record_id]}
    data_tests:
      - one_row_for_each:
          name: registry_tumours_have_unique_keys
          arguments: {key: *key}
      - every_row:
          name: registry_tumours_are_consistent
          arguments:
            satisfies:
              - record_id is not null
              - male_genital or not is_prostate
    columns:
      - {name: record_id, data_type: varchar}
      - {name: patient_id, data_type: varchar}
      - {name: year, data_type: integer}
      - {name: age_years, data_type: double}
      - {name: sex, data_type: varchar}
      - {name: race, data_type: varchar}
      - {name: primary_site, data_type: varchar}
      - {name: histology, data_type: integer}
      - {name: behaviour, data_type: varchar}
      - {name: psa_ng_ml, data_type: double}
      - {name: psa_qualifier, data_type: varchar}
      - {name: psa_interpretation, data_type: varchar}
      - {name: gleason_score, data_type: integer}
      - {name: tumour_size_mm, data_type: double}
      - name: is_prostate
        data_type: boolean
        description: Prostate cancer, by site and histology.
      - name: male_genital
        data_type: boolean
        description: A tumour of the penis, prostate, testis or another male genital organ.
      - name: high_grade
        data_type: boolean
        description: A Gleason score of 8 or more.
      - name: source_batch_id
        data_type: varchar
        description: The batch of the record's latest row.
      - name: source_line
        data_type: bigint
        description: That row's line in its file.

unit_tests:
  - name: prostate_cancer_is_known_by_site_and_histology
    model: registry_tumours
    given:
      - input: ref('stg_registry_cases')
        format: csv
        rows: |
          record_id,primary_site,histology,gleason_score
          adenocarcinoma,C619,8140,8
          dotted,c61.9,,7
          kaposi,C619,9140,
          lymphoma,C619,9680,
          testis,C629,9061,
          bladder,C679,8120,
    expect:
      format: csv
      rows: |
        record_id,is_prostate,male_genital,high_grade
        adenocarcinoma,true,true,true
        dotted,true,true,false
        kaposi,false,true,
        lymphoma,false,true,
        testis,false,true,
        bladder,false,false,
