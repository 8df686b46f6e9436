version: 2

models:
  - name: biopsies
    description: >
      One row for each prostate biopsy, done or being considered. Columns without a description
      are those of the prostate_biopsies source.
    config:
      meta: {key: &key [record_id]}
    data_tests:
      - one_row_for_each:
          name: biopsies_have_unique_keys
          arguments: {key: *key}
      - every_row:
          name: biopsies_are_consistent
          arguments:
            satisfies:
              - record_id is not null
              - cancer or not significant_cancer
              - not (outcome_contradictory and cancer is not null)
    columns:
      - {name: record_id, data_type: varchar}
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
