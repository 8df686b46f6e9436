version: 2

sources:
  - name: raw
    tables:
      - name: prostate_biopsies
        description: >
          One row for each prostate biopsy, done or being considered. An empty outcome means that
          it is not known yet.
        config: {meta: {key: [record_id]}}
        columns:
          - name: record_id
            data_type: varchar
            description: The exam.
            config: {meta: {required: true, identifies: true, aliases: [biopsy_id, exam_id]}}
          - name: age_years
            data_type: double
            description: Age in years at the exam.
            config:
              meta:
                label: Age
                unit: years
                min: 18
                max: 124
                aliases: [age, patient_age]
          - name: patient_id
            data_type: varchar
            description: The person, who may have several records.
            config: {meta: {identifies: true, aliases: [mrn, person_id, subject_id]}}
          - name: site
            data_type: varchar
            description: The hospital or centre.
            config: {meta: {label: Site, aliases: [center, centre, hospital]}}
          - name: exam_date
            data_type: date
            description: The day of the exam.
            config: {meta: {label: Exam date, identifies: true, aliases: [biopsy_date]}}
          - name: psa_ng_ml
            data_type: double
            description: Total prostate-specific antigen.
            config:
              meta:
                label: PSA
                unit: ng/ml
                min: 0
                max: 20000
                typical: [0.5, 30]
                aliases: [psa, total_psa, tpsa]
          - name: psa_qualifier
            data_type: varchar
            description: Set when the laboratory reported a bound, as in <0.1, instead of a value.
            config: {meta: {qualifier_of: psa_ng_ml, values: ['<', '<=', '>', '>=']}}
          - name: pirads
            data_type: integer
            description: The highest PI-RADS category on MRI.
            config: {meta: {label: PI-RADS, min: 1, max: 5, aliases: [pi_rads]}}
          - name: dre_abnormal
            data_type: boolean
            description: The digital rectal exam was suspicious.
            config:
              meta:
                label: Abnormal rectal exam
                aliases: [dre]
                synonyms: {abnormal: 'true', suspicious: 'true', normal: 'false'}
          - name: trus_echogenicity
            data_type: varchar
            description: The finding on transrectal ultrasound.
            config:
              meta:
                label: Ultrasound finding
                values: [isoechoic, hypoechoic, hyperechoic]
                aliases: [trus, echogenicity]
          - name: prostate_volume_ml
            data_type: double
            description: Prostate volume.
            config:
              meta:
                label: Prostate volume
                unit: ml
                min: 1
                max: 1000
                typical: [12, 150]
                aliases: [prostate_volume]
          - name: prostate_length_cm
            data_type: double
            description: Prostate length. The three dimensions give the volume where none is recorded.
            config: {meta: {label: Prostate length, unit: cm, min: 0.5, max: 15}}
          - name: prostate_width_cm
            data_type: double
            description: Prostate width. The three dimensions give the volume where none is recorded.
            config: {meta: {label: Prostate width, unit: cm, min: 0.5, max: 15}}
          - name: prostate_height_cm
            data_type: double
            description: Prostate height. The three dimensions give the volume where none is recorded.
            config: {meta: {label: Prostate height, unit: cm, min: 0.5, max: 15}}
          - name: cores
            data_type: integer
            description: The number of cores taken.
            config: {meta: {label: Cores, min: 1, max: 100, on_invalid: blank, known_later: true}}
          - name: race
            data_type: varchar
            description: Race, with Hispanic origin taking precedence.
            config:
              meta:
                label: Race
                values: [white, black, hispanic, asian_pacific, native_american, other]
                synonyms: {asian: asian_pacific, african_american: black, caucasian: white}
                on_invalid: blank
          - name: african_ancestry
            data_type: boolean
            description: The man has African ancestry.
            config: {meta: {label: African ancestry}}
          - name: family_history
            data_type: boolean
            description: A father, brother or son had prostate cancer.
            config: {meta: {label: Family history}}
          - name: prior_negative_biopsy
            data_type: boolean
            description: An earlier biopsy found no cancer.
            config: {meta: {label: Earlier negative biopsy}}
          - name: cancer
            data_type: boolean
            description: The biopsy found cancer of any grade.
            config:
              meta:
                label: Cancer
                outcome: true
                rises_with: [psa_ng_ml, pirads, isup_grade]
                synonyms: {malignant: 'true', benign: 'false'}
          - name: isup_grade
            data_type: integer
            description: The highest ISUP grade group; 0 means no cancer.
            config:
              meta:
                label: ISUP grade
                outcome: true
                rises_with: [psa_ng_ml, pirads]
                min: 0
                max: 5
                aliases: [isup, grade_group]
