version: 2

sources:
  - name: raw
    tables:
      - name: marker_subjects
        description: >
          One row for each person and marker. Days count from the same origin as that person's
          results, or are calendar dates.
        config: {meta: {key: [patient_id, marker]}}
        columns:
          - name: patient_id
            data_type: varchar
            description: The person, who may have several records.
            config:
              meta:
                required: true
                identifies: true
                aliases: [mrn, person_id, subject_id]
          - name: marker
            data_type: varchar
            description: The serum marker.
            config:
              meta:
                required: true
                label: Marker
                values: [ca125, psa]
                synonyms: {ca_125: ca125}
          - name: baseline_age_years
            data_type: double
            description: Age at baseline, which is day 0, or the first test where days are calendar dates.
            config:
              meta:
                label: Age at baseline
                unit: years
                min: 18
                max: 124
                aliases: [baseline_age]
          - name: family_history
            data_type: boolean
            description: A first-degree relative had the cancer screened for.
            config: {meta: {label: Family history}}
          - name: oophorectomy
            data_type: boolean
            description: Both ovaries were removed before screening.
            config: {meta: {label: Oophorectomy}}
          - name: diagnosis_day
            data_type: double
            description: The day on which invasive cancer was diagnosed.
            config:
              meta:
                unit: days
                min: -100000
                max: 100000
                identifies: true
                known_later: true
                aliases: [diagnosis_date]
          - name: diagnosis_day_is_date
            data_type: boolean
            description: diagnosis_day was a calendar date, and counts days from 1970-01-01.
            config: {meta: {date_flag_of: diagnosis_day}}
          - name: last_followup_day
            data_type: double
            description: The last day on which the person's cancer status was known.
            config:
              meta:
                unit: days
                min: -100000
                max: 100000
                identifies: true
                known_later: true
                aliases: [last_followup_date]
          - name: last_followup_day_is_date
            data_type: boolean
            description: last_followup_day was a calendar date, and counts days from 1970-01-01.
            config: {meta: {date_flag_of: last_followup_day}}
          - name: stage
            data_type: varchar
            description: Stage at diagnosis.
            config:
              meta:
                label: Stage
                values: [I, II, III, IV]
                synonyms: {'1': I, '2': II, '3': III, '4': IV}
                known_later: true
                on_invalid: blank

      - name: marker_results
        description: >
          One row for each laboratory result.
        config:
          meta:
            key: [patient_id, marker, day, sample_id]
            joins: [marker_subjects]
            compare_by: marker
            keep_highest: value
        columns:
          - name: patient_id
            data_type: varchar
            description: The person, who may have several records.
            config:
              meta:
                required: true
                identifies: true
                aliases: [mrn, person_id, subject_id]
          - name: marker
            data_type: varchar
            description: The serum marker.
            config:
              meta:
                required: true
                label: Marker
                values: [ca125, psa]
                synonyms: {ca_125: ca125}
          - name: day
            data_type: double
            description: The day of the draw, which may be fractional or negative.
            config:
              meta:
                required: true
                unit: days
                min: -100000
                max: 100000
                identifies: true
                aliases: [date, test_date, sample_date, collection_date]
          - name: day_is_date
            data_type: boolean
            description: day was a calendar date, and counts days from 1970-01-01.
            config: {meta: {date_flag_of: day}}
          - name: value
            data_type: double
            description: The result, in U/ml for CA-125 and ng/ml for PSA.
            config:
              meta:
                required: true
                label: Result
                unit: U/ml or ng/ml
                units: {ca125: U/ml, psa: ng/ml}
                min: 0
                max: 1000000
                aliases: [result]
          - name: value_qualifier
            data_type: varchar
            description: Set when the laboratory reported a bound, as in <0.1, instead of a value.
            config: {meta: {qualifier_of: value, values: ['<', '<=', '>', '>=']}}
          - name: sample_id
            data_type: varchar
            description: Tells apart two samples of one day.
            config: {meta: {identifies: true}}
          - name: indication
            data_type: varchar
            description: Why the test was done.
            config:
              meta:
                label: Indication
                values: [screening, work_up, monitoring]
                synonyms: {workup: work_up}
          - name: assay
            data_type: varchar
            description: The assay, where it changed over time.
            config: {meta: {label: Assay}}
