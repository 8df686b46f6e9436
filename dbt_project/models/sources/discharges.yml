version: 2

sources:
  - name: raw
    schema: "{{ target.schema ~ '_' if target.type == 'spark' }}raw"
    tables:
      - name: discharges
        description: >
          One row for each hospital discharge, which is not a person. The same record_id in
          another year is another discharge.
        config: {meta: {key: [record_id, year]}}
        columns:
          - name: record_id
            data_type: varchar
            description: The discharge.
            config:
              meta:
                required: true
                identifies: true
                aliases: [discharge_id, encounter_id]
          - name: year
            data_type: integer
            description: The year of discharge.
            config: {meta: {required: true, label: Year, min: 1960, max: 2100}}
          - name: code_system
            data_type: varchar
            description: The system of this row's diagnosis codes.
            config:
              meta:
                required: true
                values: [icd9cm, icd10cm]
                synonyms: {icd9: icd9cm, icd_9: icd9cm, icd_9_cm: icd9cm, icd10: icd10cm, icd_10: icd10cm, icd_10_cm: icd10cm}
          - name: patient_id
            data_type: varchar
            description: The person, who may have several records.
            config: {meta: {identifies: true, aliases: [mrn, person_id, subject_id]}}
          - name: age_years
            data_type: double
            description: Age in years at admission.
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
          - name: hospital_id
            data_type: varchar
            description: The hospital, which is the cluster of a sample.
            config: {meta: {label: Hospital}}
          - name: stratum
            data_type: varchar
            description: The sampling stratum.
          - name: weight
            data_type: double
            description: The survey weight.
            config: {meta: {min: 0, max: 10000000}}
          - &diagnosis
            name: dx1
            data_type: varchar
            description: A diagnosis code, with or without its dot. dx1 is the principal one.
            config:
              meta:
                pattern: '^[A-Za-z0-9]{3,4}\.?[A-Za-z0-9]{0,4}$'
                code: true
                on_invalid: blank
          - {<<: *diagnosis, name: dx2}
          - {<<: *diagnosis, name: dx3}
          - {<<: *diagnosis, name: dx4}
          - {<<: *diagnosis, name: dx5}
          - {<<: *diagnosis, name: dx6}
          - {<<: *diagnosis, name: dx7}
          - {<<: *diagnosis, name: dx8}
          - {<<: *diagnosis, name: dx9}
          - {<<: *diagnosis, name: dx10}
          - {<<: *diagnosis, name: dx11}
          - {<<: *diagnosis, name: dx12}
          - {<<: *diagnosis, name: dx13}
          - {<<: *diagnosis, name: dx14}
          - {<<: *diagnosis, name: dx15}
          - {<<: *diagnosis, name: dx16}
          - {<<: *diagnosis, name: dx17}
          - {<<: *diagnosis, name: dx18}
          - {<<: *diagnosis, name: dx19}
          - {<<: *diagnosis, name: dx20}
          - {<<: *diagnosis, name: dx21}
          - {<<: *diagnosis, name: dx22}
          - {<<: *diagnosis, name: dx23}
          - {<<: *diagnosis, name: dx24}
          - {<<: *diagnosis, name: dx25}
          - {<<: *diagnosis, name: dx26}
          - {<<: *diagnosis, name: dx27}
          - {<<: *diagnosis, name: dx28}
          - {<<: *diagnosis, name: dx29}
          - {<<: *diagnosis, name: dx30}
          - {<<: *diagnosis, name: dx31}
          - {<<: *diagnosis, name: dx32}
          - {<<: *diagnosis, name: dx33}
          - {<<: *diagnosis, name: dx34}
          - {<<: *diagnosis, name: dx35}
          - {<<: *diagnosis, name: dx36}
          - {<<: *diagnosis, name: dx37}
          - {<<: *diagnosis, name: dx38}
          - {<<: *diagnosis, name: dx39}
          - {<<: *diagnosis, name: dx40}
