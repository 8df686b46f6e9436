version: 2

models:
  - name: biopsies
    description: >
      One row for each prostate biopsy, done or being considered. Columns without a description
      are those of the prostate_biopsies source.
    config:
      meta: {key: [record_id]}
    data_tests:
      - every_row:
          name: biopsies_are_consistent
          arguments:
            satisfies:
              - cancer or not significant_cancer
              - not (outcome_contradictory and cancer is not null)
    columns:
      - name: record_id
        data_type: varchar
        data_tests: [unique, not_null]
      - {name: age_years, data_type: double}
      - {name: patient_id, data_type: varchar}
      - {name: site, data_type: varchar}
      - {name: exam_date, data_type: date}
      - {name: psa_ng_ml, data_type: double}
      - {name: psa_qualifier, data_type: varchar}
      - {name: pirads, data_type: integer}
      - {name: dre_abnormal, data_type: boolean}
      - {name: trus_echogenicity, data_type: varchar}
      - {name: prostate_length_cm, data_type: double}
      - {name: prostate_width_cm, data_type: double}
      - {name: prostate_height_cm, data_type: double}
      - {name: cores, data_type: integer}
      - {name: race, data_type: varchar}
      - {name: african_ancestry, data_type: boolean}
      - {name: family_history, data_type: boolean}
      - {name: prior_negative_biopsy, data_type: boolean}
      - name: prostate_volume_ml
        data_type: double
        description: As recorded, or else from the three dimensions.
      - name: psa_density
        data_type: double
        description: PSA over volume.
      - name: hypoechoic_nodule
        data_type: boolean
        description: Ultrasound showed a hypoechoic finding. A hyperechoic one does not count.
      - name: trus_abnormal
        data_type: boolean
        description: Ultrasound showed a hypoechoic or hyperechoic finding.
      - name: psa_above_4
        data_type: boolean
        description: PSA is above 4 ng/ml.
      - name: psa_limit
        data_type: double
        description: The limit for the man's age and race. African ancestry stands in for no race.
      - name: psa_above_limit
        data_type: boolean
        description: PSA is above psa_limit.
      - name: wang_age_band
        data_type: varchar
        description: Age in the bands of Wang (2011).
      - name: wang_psa_band
        data_type: varchar
        description: PSA in the bands of Wang (2011).
      - name: kuo_age_band
        data_type: varchar
        description: Age in the bands of Kuo (2013).
      - name: kuo_psa_band
        data_type: varchar
        description: PSA in the bands of Kuo (2013).
      - name: kuo_volume_band
        data_type: varchar
        description: Volume in the bands of Kuo (2013).
      - name: cancer
        data_type: boolean
        description: Cancer of any grade, as recorded or from the grade. Null while unknown.
      - name: isup_grade
        data_type: integer
        description: As recorded, unless it contradicts the recorded outcome.
      - name: outcome_contradictory
        data_type: boolean
        description: The recorded outcome and grade disagree, so both are unknown.
      - name: significant_cancer
        data_type: boolean
        description: ISUP grade 2 or more. Null for a cancer of unknown grade.
      - name: previously_diagnosed
        data_type: boolean
        description: A biopsy of this man on an earlier date found cancer.
      - name: source_batch_id
        data_type: varchar
        description: The batch of the record's latest row.
      - name: source_line
        data_type: bigint
        description: That row's line in its file.

unit_tests:
  - name: biopsy_findings_and_density
    model: biopsies
    given:
      - input: ref('int_biopsy_results')
        format: csv
        rows: |
          record_id,psa_ng_ml,psa_qualifier,prostate_volume_ml,trus_echogenicity
          at_4,4,,20,hypoechoic
          above_4,5,,,hyperechoic
          bound_above,4,>,,isoechoic
          bound_unclear,10,<,,
          at_most_4,4,<=,,
          at_least_4,4,>=,,
          at_least_5,5,>=,,
      - &no_limits {input: "ref('oncomart', 'psa_limits')", rows: []}
      - &no_bands {input: "ref('oncomart', 'bands')", rows: []}
    expect:
      format: csv
      rows: |
        record_id,psa_above_4,psa_density,hypoechoic_nodule,trus_abnormal
        at_4,false,0.2,true,true
        above_4,true,,false,true
        bound_above,true,,false,false
        bound_unclear,,,,
        at_most_4,false,,,
        at_least_4,,,,
        at_least_5,true,,,

  - name: psa_limit_follows_age_and_race
    model: biopsies
    given:
      - input: ref('int_biopsy_results')
        format: csv
        rows: |
          record_id,age_years,race,african_ancestry,psa_ng_ml
          last_of_decade,49.9,white,,3
          first_of_decade,50,white,,3.5
          by_ancestry,45,,true,2.2
          no_limit,45,hispanic,,9
      - input: ref('oncomart', 'psa_limits')
        format: csv
        rows: |
          race,from_age,below_age,psa_limit
          white,40,50,2.5
          white,50,60,3.5
          black,40,50,2
      - *no_bands
    expect:
      format: csv
      rows: |
        record_id,psa_limit,psa_above_limit
        last_of_decade,2.5,true
        first_of_decade,3.5,false
        by_ancestry,2,true
        no_limit,,

  - name: a_value_on_an_edge_falls_in_one_band
    model: biopsies
    given:
      - input: ref('int_biopsy_results')
        rows: [{psa_ng_ml: 6.69}, {psa_ng_ml: 6.7}, {psa_ng_ml: 11.2}, {psa_ng_ml: 11.21}, {}]
      - input: ref('oncomart', 'bands')
        format: csv
        rows: |
          scheme,band,lower_edge,includes_edge
          kuo_psa,low,0,true
          kuo_psa,middle,6.7,true
          kuo_psa,high,11.2,false
      - *no_limits
    expect:
      format: csv
      rows: |
        psa_ng_ml,kuo_psa_band
        6.69,low
        6.7,middle
        11.2,middle
        11.21,high
        ,

  - name: significant_cancer_and_earlier_diagnoses
    model: biopsies
    given:
      - input: ref('int_biopsy_results')
        format: csv
        rows: |
          record_id,patient_id,exam_date,cancer,isup_grade
          benign,a,2019-01-01,false,
          low_grade,a,2020-01-01,true,1
          upgraded,a,2021-01-01,true,2
          undated,a,,,
          ungraded,,2018-01-01,true,
          another_unnamed_man,,2022-01-01,,
      - *no_limits
      - *no_bands
    expect:
      format: csv
      rows: |
        record_id,significant_cancer,previously_diagnosed
        benign,false,false
        low_grade,false,false
        upgraded,true,true
        undated,,false
        ungraded,,false
        another_unnamed_man,,false
