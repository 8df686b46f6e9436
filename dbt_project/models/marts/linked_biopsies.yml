version: 2

models:
  - name: linked_biopsies
    description: >
      One row for each biopsy of a man with discharges up to that year. A flag is true if any of
      those discharges has it; the other columns are the biopsy's.
    config:
      contract: {enforced: false}  # the analyst's concepts add columns
      meta: {key: [record_id], needs: [biopsies, discharge_risk_factors]}
    columns:
      - name: record_id
        data_type: varchar
        data_tests:
          - unique
          - relationships: {arguments: {to: ref('biopsies'), field: record_id}}
      - {name: patient_id, data_type: varchar}
      - {name: exam_date, data_type: date}
      - {name: age_years, data_type: double}
      - name: race
        data_type: varchar
        description: The biopsy's, or else the latest that a discharge gave.
      - {name: psa_ng_ml, data_type: double}
      - {name: cancer, data_type: boolean}
      - {name: isup_grade, data_type: integer}
      - name: high_grade
        data_type: boolean
        description: ISUP grade 4 or more, which is Gleason 8 or more. False without cancer.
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
      - name: source_batch_id
        data_type: varchar
        description: The batch of the record's latest row.
      - name: source_line
        data_type: bigint
        description: That row's line in its file.

unit_tests:
  - name: later_discharges_say_nothing_about_a_biopsy
    model: linked_biopsies
    overrides:
      macros: {oncomart.diagnosis_concepts: [prostate_cancer, obesity]}
    given:
      - input: ref('biopsies')
        format: csv
        rows: |
          record_id,patient_id,exam_date,cancer,isup_grade
          too_early,a,2009-06-01,true,4
          dated,a,2010-06-01,true,4
          undated,a,,false,
          unlinked,,,true,3
      - input: ref('discharge_risk_factors')
        format: csv
        rows: |
          record_id,patient_id,year,race,obesity
          1,a,2010,black,false
          2,a,2011,,true
          3,,2000,white,true
    expect:
      format: csv
      rows: |
        record_id,race,obesity,high_grade
        dated,black,false,true
        undated,black,true,false
