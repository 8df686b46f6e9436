version: 2

models:
  - name: colonoscopy_findings
    description: >
      One row for each colonoscopy, done or planned. Columns without a description are those of
      the colonoscopies source.
    config:
      meta: {key: [record_id]}
    columns:
      - name: record_id
        data_type: varchar
        data_tests: [unique, not_null]
      - {name: age_years, data_type: double}
      - {name: patient_id, data_type: varchar}
      - {name: site, data_type: varchar}
      - {name: exam_date, data_type: date}
      - {name: sex, data_type: varchar}
      - {name: bmi, data_type: double}
      - {name: family_history, data_type: boolean}
      - {name: alcohol_ever, data_type: boolean}
      - {name: smoker_ever, data_type: boolean}
      - {name: diabetes, data_type: boolean}
      - {name: fit_ng_ml, data_type: double}
      - {name: fit_qualifier, data_type: varchar}
      - {name: symptomatic, data_type: boolean}
      - {name: prior_colorectal_cancer, data_type: boolean}
      - {name: colonoscopy_within_10_years, data_type: boolean}
      - {name: incomplete_exam, data_type: boolean}
      - {name: polyp_not_retrieved, data_type: boolean}
      - {name: polyp_count, data_type: integer}
      - name: fit_positive
        data_type: boolean
        description: As recorded, or else fit_ng_ml at or above the fit_cutoff_ng_ml variable.
      - name: polyps_examined
        data_type: bigint
        description: The colonoscopy's rows in the polyps source.
      - name: finding
        data_type: varchar
        description: Average, moderate or advanced. Null while it cannot be called.
        data_tests:
          - accepted_values: {arguments: {values: [average, moderate, advanced]}}
      - name: advanced_neoplasia
        data_type: boolean
        description: The finding is advanced.
      - name: excluded_symptoms
        data_type: boolean
        description: Had symptoms. Like each exclusion, false when not recorded.
      - name: excluded_prior_cancer
        data_type: boolean
        description: Had colorectal cancer before.
      - name: excluded_recent_colonoscopy
        data_type: boolean
        description: Had a colonoscopy within ten years.
      - name: excluded_incomplete_exam
        data_type: boolean
        description: The exam was incomplete.
      - name: excluded_polyp_not_retrieved
        data_type: boolean
        description: A polyp was not retrieved.
      - name: excluded_no_fit
        data_type: boolean
        description: No FIT result can be called positive or negative.
      - name: source_batch_id
        data_type: varchar
        description: The batch of the record's latest row.
      - name: source_line
        data_type: bigint
        description: That row's line in its file.

unit_tests:
  - name: a_finding_is_called_only_when_it_is_certain
    model: colonoscopy_findings
    given:
      - input: ref('stg_colonoscopies')
        format: csv
        rows: |
          record_id,finding,polyp_count
          given,average,
          clear,,0
          planned,,
          awaiting_pathology,,1
          one_of_two_moderate,,2
          one_of_two_advanced,,2
          moderate,,
          unknown_size,,1
      - input: ref('int_worst_polyps')
        format: csv
        rows: |
          record_id,polyps_examined,lowest_class,highest_class
          given,1,3,3
          one_of_two_moderate,1,2,2
          one_of_two_advanced,1,3,3
          moderate,1,2,2
          unknown_size,1,2,3
    expect:
      format: csv
      rows: |
        record_id,finding,advanced_neoplasia
        given,average,false
        clear,average,false
        planned,,
        awaiting_pathology,,
        one_of_two_moderate,,
        one_of_two_advanced,advanced,true
        moderate,moderate,false
        unknown_size,,

  - name: fit_is_positive_from_the_cutoff
    model: colonoscopy_findings
    overrides: {vars: {fit_cutoff_ng_ml: 100}}
    given:
      - input: ref('stg_colonoscopies')
        format: csv
        rows: |
          record_id,fit_positive,fit_ng_ml,fit_qualifier
          given,true,20,
          at_cutoff,,100,
          below,,99,
          bound_below,,100,<
          bound_unclear,,50,>
          none,,,
      - &no_polyps {input: ref('int_worst_polyps'), rows: []}
    expect:
      format: csv
      rows: |
        record_id,fit_positive,excluded_no_fit
        given,true,false
        at_cutoff,true,false
        below,false,false
        bound_below,false,false
        bound_unclear,,true
        none,,true

  - name: each_exclusion_has_its_own_flag
    model: colonoscopy_findings
    given:
      - input: ref('stg_colonoscopies')
        rows:
          - {record_id: a, symptomatic: true}
          - {record_id: b, prior_colorectal_cancer: true}
          - {record_id: c, colonoscopy_within_10_years: true}
          - {record_id: d, incomplete_exam: true}
          - {record_id: e, polyp_not_retrieved: true}
      - *no_polyps
    expect:
      format: csv
      rows: |
        record_id,excluded_symptoms,excluded_prior_cancer,excluded_recent_colonoscopy,excluded_incomplete_exam,excluded_polyp_not_retrieved
        a,true,false,false,false,false
        b,false,true,false,false,false
        c,false,false,true,false,false
        d,false,false,false,true,false
        e,false,false,false,false,true
