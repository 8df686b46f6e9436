version: 2

sources:
  - name: raw
    tables:
      - name: registry_cases
        description: >
          One row for each tumour in a cancer registry such as SEER. A registry holds no one who
          is free of cancer.
        config: {meta: {key: [record_id]}}
        columns:
          - name: record_id
            data_type: varchar
            description: The tumour.
            config: {meta: {required: true, identifies: true, aliases: [tumor_id, tumour_id]}}
          - name: patient_id
            data_type: varchar
            description: The person, who may have several records.
            config: {meta: {identifies: true, aliases: [mrn, person_id, subject_id]}}
          - name: year
            data_type: integer
            description: The year of diagnosis.
            config: {meta: {label: Year, min: 1901, max: 2100}}
          - name: age_years
            data_type: double
            description: Age in years at diagnosis.
            config: {meta: {label: Age, unit: years, min: 0, max: 124, aliases: [age, patient_age]}}
          - name: sex
            data_type: varchar
            description: Sex as recorded.
            config:
              meta:
                label: Sex
                values: [female, male]
                synonyms: {f: female, m: male, woman: female, man: male}
                aliases: [gender]
          - name: race
            data_type: varchar
            description: Race, with Hispanic origin taking precedence.
            config:
              meta:
                label: Race
                values: [white, black, hispanic, asian_pacific, native_american, other]
                synonyms: {asian: asian_pacific, african_american: black, caucasian: white}
                on_invalid: blank
          - name: primary_site
            data_type: varchar
            description: The ICD-O-3 site; C619 is the prostate.
            config: {meta: {required: true, label: Primary site, pattern: '^[Cc][0-9]{2}\.?[0-9]$'}}
          - name: histology
            data_type: integer
            description: The ICD-O-3 histology.
            config: {meta: {min: 8000, max: 9999, on_invalid: blank}}
          - name: behaviour
            data_type: varchar
            description: The ICD-O-3 behaviour.
            config: {meta: {values: [benign, borderline, in_situ, malignant], aliases: [behavior]}}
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
          - name: psa_interpretation
            data_type: varchar
            description: How the PSA result was read.
            config: {meta: {label: PSA interpretation, values: [normal, borderline, elevated]}}
          - name: gleason_score
            data_type: integer
            description: The Gleason score.
            config: {meta: {label: Gleason score, min: 2, max: 10}}
          - name: tumour_size_mm
            data_type: double
            description: The tumour's size.
            config:
              meta:
                label: Tumour size
                unit: mm
                min: 0
                max: 989
                aliases: [tumor_size_mm]
          - name: diagnosis_date
            data_type: date
            description: The day of diagnosis.
            config: {meta: {identifies: true, aliases: [date_of_diagnosis]}}
          - name: last_contact_date
            data_type: date
            description: The day of death, or else the last on which the person was known to live.
            config: {meta: {identifies: true, known_later: true, aliases: [date_of_last_contact]}}
          - name: survival_months
            data_type: double
            description: From diagnosis to that day, where the dates are not given.
            config: {meta: {unit: months, min: 0, max: 1200, known_later: true, on_invalid: blank}}
          - name: vital_status
            data_type: varchar
            description: At the last contact.
            config: {meta: {values: [alive, dead], synonyms: {deceased: dead}, known_later: true}}
          - name: cause_of_death
            data_type: varchar
            description: The underlying cause's ICD-10 or ICD-9 code, or `other` for any but prostate cancer. Empty if alive or unknown.
            config: {meta: {known_later: true}}
