version: 2

sources:
  - name: raw
    tables:
      - name: survey_adults
        description: >
          One row for each respondent of a health survey such as NHIS. Load every respondent:
          design-based intervals need the clusters outside a study's cohort too.
        config: {meta: {key: [record_id, year]}}
        columns:
          - name: record_id
            data_type: varchar
            description: The respondent.
            config: {meta: {required: true, identifies: true}}
          - name: year
            data_type: integer
            description: The survey year.
            config: {meta: {required: true, label: Year, min: 1960, max: 2100}}
          - name: age_years
            data_type: double
            description: Age in years at the interview.
            config:
              meta:
                label: Age
                unit: years
                min: 18
                max: 124
                aliases: [age, patient_age]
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
          - name: bmi
            data_type: double
            description: Body mass index.
            config: {meta: {label: BMI, unit: kg/m², min: 5, max: 100, on_invalid: blank}}
          - name: prostate_cancer
            data_type: boolean
            description: Was ever told that he had prostate cancer.
            config: {meta: {label: Ever had prostate cancer, outcome: true, rises_with: [age_years]}}
          - name: vigorous_per_week
            data_type: double
            description: Times a week of vigorous activity; 0 for less than weekly, never or unable.
            config: {meta: {label: Vigorous activity, unit: times a week, min: 0, max: 94}}
          - name: moderate_per_week
            data_type: double
            description: Times a week of moderate activity; 0 for less than weekly, never or unable.
            config: {meta: {label: Moderate activity, unit: times a week, min: 0, max: 94}}
          - name: strengthening_per_week
            data_type: double
            description: Times a week of strengthening activity; 0 for less than weekly, never or unable.
            config: {meta: {label: Strengthening activity, unit: times a week, min: 0, max: 94}}
          - name: stratum
            data_type: varchar
            description: The sampling stratum.
          - name: weight
            data_type: double
            description: The survey weight.
            config: {meta: {min: 0, max: 10000000}}
          - name: cluster
            data_type: varchar
            description: The primary sampling unit, nested in its stratum.
            config: {meta: {aliases: [psu]}}
