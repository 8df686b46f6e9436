version: 2

sources:
  - name: raw
    tables:
      - name: patients
        description: >
          One row for each person. With encounters, diagnoses and lab_results, these are a
          hospital's ordinary tables, which may arrive in any order.
        config: {meta: {key: [patient_id]}}
        columns:
          - &patient
            name: patient_id
            data_type: varchar
            description: The person.
            config:
              meta: {required: true, identifies: true, aliases: [mrn, person_id, subject_id]}
          - name: sex
            data_type: varchar
            description: Sex as recorded.
            config:
              meta:
                label: Sex
                values: [female, male]
                synonyms: {f: female, m: male}
                aliases: [gender]
          - name: race
            data_type: varchar
            description: Race, with Hispanic origin taking precedence.
            config:
              meta:
                label: Race
                values: [white, black, hispanic, asian_pacific, native_american, other]
                on_invalid: blank
          - name: birth_date
            data_type: date
            description: The day of birth.
            config: {meta: {identifies: true, on_invalid: blank, aliases: [dob, date_of_birth]}}
          - name: birth_year
            data_type: integer
            description: The year of birth, which gives ages where the day is not known.
            config: {meta: {min: 1850, max: 2100, aliases: [year_of_birth]}}
          - name: death_date
            data_type: date
            description: The day of death.
            config: {meta: {identifies: true, known_later: true, aliases: [date_of_death]}}
          - name: observed_from
            data_type: date
            description: The first day from which the person's diagnoses are all on record.
            config: {meta: {identifies: true}}
          - name: observed_to
            data_type: date
            description: The last such day. Without it, no test counts as free of cancer.
            config: {meta: {identifies: true, on_invalid: blank}}

      - name: encounters
        description: One row for each stay or visit.
        config: {meta: {key: [record_id], joins: [patients]}}
        columns:
          - name: record_id
            data_type: varchar
            description: The encounter.
            config:
              meta:
                required: true
                identifies: true
                aliases: &encounter_headers [encounter_id, visit_id, admission_id, hadm_id]
          - *patient
          - name: start_date
            data_type: date
            description: The day of admission, or of the visit.
            config: {meta: {identifies: true, aliases: [admission_date, admit_date, visit_date]}}
          - name: end_date
            data_type: date
            description: The day of discharge.
            config: {meta: {identifies: true, known_later: true, aliases: [discharge_date]}}
          - name: year
            data_type: integer
            description: The year of discharge, where the dates do not give it.
            config: {meta: {label: Year, min: 1960, max: 2100}}
          - name: age_years
            data_type: double
            description: Age in years at admission, where the patient's birth does not give it.
            config: {meta: {label: Age, unit: years, min: 0, max: 124, aliases: [age, patient_age]}}
          - name: setting
            data_type: varchar
            description: The kind of encounter. Only inpatient ones are discharges.
            config:
              meta:
                label: Setting
                values: [inpatient, outpatient, emergency]
                synonyms:
                  {ip: inpatient, imp: inpatient, in_patient: inpatient, op: outpatient,
                   amb: outpatient, ambulatory: outpatient, out_patient: outpatient,
                   ed: emergency, er: emergency, emer: emergency}
                aliases: [encounter_class, patient_class]
                on_invalid: blank
          - name: site
            data_type: varchar
            description: The hospital or centre.
            config: {meta: {label: Site, aliases: [center, centre, hospital, hospital_id]}}

      - name: diagnoses
        description: One row for each diagnosis code given to a person, at an encounter or on a day.
        config:
          meta:
            key: [patient_id, record_id, date, code_system, code]
            joins: [patients, encounters]
        columns:
          - *patient
          - name: code
            data_type: varchar
            description: The diagnosis code, with or without its dot.
            config:
              meta:
                required: true
                code: true
                pattern: '^([A-Za-z0-9]{3,4}\.?[A-Za-z0-9]{0,4}|[0-9]{6,18})$'
                aliases: [icd_code, diagnosis_code, dx_code]
          - name: code_system
            data_type: varchar
            description: The system of the code.
            config:
              meta:
                required: true
                values: [icd9cm, icd10cm, snomed]
                synonyms:
                  {'9': icd9cm, icd9: icd9cm, icd_9: icd9cm, icd_9_cm: icd9cm,
                   '10': icd10cm, icd10: icd10cm, icd_10: icd10cm, icd_10_cm: icd10cm,
                   snomed_ct: snomed, snomedct: snomed, sct: snomed}
                aliases: [icd_version]
          - name: record_id
            data_type: varchar
            description: The encounter.
            config: {meta: {identifies: true, aliases: *encounter_headers}}
          - name: date
            data_type: date
            description: The day on which it was recorded. Without one it has its encounter's.
            config: {meta: {identifies: true, aliases: [diagnosis_date]}}
          - name: position
            data_type: integer
            description: Its place among the encounter's diagnoses; 1 is the principal one.
            config: {meta: {min: 0, max: 1000, on_invalid: blank, aliases: [seq_num]}}

      - name: lab_results
        description: One row for each result of any laboratory test or measurement.
        config:
          meta:
            key: [patient_id, date, code, result_id]
            joins: [patients]
            compare_by: code
            keep_highest: value
        columns:
          - *patient
          - name: date
            data_type: date
            description: The day of the draw.
            config:
              meta:
                required: true
                identifies: true
                aliases: [test_date, sample_date, collection_date]
          - name: code
            data_type: varchar
            description: The test's LOINC code, or a local code that the lab_codes seed maps.
            config: {meta: {required: true, aliases: [loinc, loinc_code, test_code]}}
          - name: value
            data_type: double
            description: The result as a number, in the row's unit.
            config: {meta: {label: Result, on_invalid: blank, aliases: [result]}}
          - name: qualifier
            data_type: varchar
            description: Set when the laboratory reported a bound, as in <0.1, instead of a value.
            config: {meta: {qualifier_of: value, values: ['<', '<=', '>', '>=']}}
          - name: result_text
            data_type: varchar
            description: The result in words, such as positive.
            config: {meta: {known_later: true}}
          - name: unit
            data_type: varchar
            description: The unit of the value, as the laboratory writes it.
            config: {meta: {unit_of: value, aliases: [units, uom]}}
          - name: result_id
            data_type: varchar
            description: Tells apart two results of one test on one day.
            config: {meta: {identifies: true, aliases: [sample_id, specimen_id]}}
