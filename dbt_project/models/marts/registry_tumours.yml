version: 2

models:
  - name: registry_tumours
    description: >
      One row for each tumour in the registry. Columns without a description are those of the
      registry_cases source.
    config:
      meta: {key: [record_id]}
    data_tests:
      - every_row:
          name: registry_tumours_are_consistent
          arguments:
            satisfies:
              - male_genital or not is_prostate
    columns:
      - name: record_id
        data_type: varchar
        data_tests: [unique, not_null]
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
      - {name: diagnosis_date, data_type: date}
      - {name: last_contact_date, data_type: date}
      - {name: survival_months, data_type: double}
      - {name: vital_status, data_type: varchar}
      - {name: cause_of_death, data_type: varchar}
      - name: survival_years
        data_type: double
        description: From diagnosis to death or the last contact. Null if unknown or negative.
      - name: died_of_prostate_cancer
        data_type: boolean
        description: False for the living. Null if vital status or the cause of death is unknown.
      - name: died_of_other_cause
        data_type: boolean
        description: The competing death, known when died_of_prostate_cancer is.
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
      - &histologies
        input: ref('oncomart', 'prostate_histologies')
        rows: [{first_code: 8000, last_code: 9136}, {first_code: 9141, last_code: 9582}]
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

  - name: a_death_is_from_prostate_cancer_or_competes_or_is_unknown
    model: registry_tumours
    given:
      - input: ref('stg_registry_cases')
        format: csv
        rows: |
          record_id,diagnosis_date,last_contact_date,survival_months,vital_status,cause_of_death
          alive,2010-01-01,2014-01-01,47,alive,
          prostate,,,18,dead,c61.9
          prostate_in_icd9,,,0,dead,1850
          heart,2010-01-01,2009-12-15,,dead,I219
          no_certificate,,,,dead,7777
          no_code,,,,dead,Unknown
          not_followed,,,,,
      - *histologies
    expect:
      format: csv
      rows: |
        record_id,survival_years,died_of_prostate_cancer,died_of_other_cause
        alive,4,false,false
        prostate,1.5,true,false
        prostate_in_icd9,0,true,false
        heart,,false,true
        no_certificate,,,
        no_code,,,
        not_followed,,,
