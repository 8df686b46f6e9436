version: 2

# Columns without a description are those of the source of the same name.
models:
  - name: patients
    description: One row for each person of the linked tables.
    config:
      meta: {key: [patient_id], built_by: [patient_id]}
    columns:
      - {name: patient_id, data_type: varchar, data_tests: [unique, not_null]}
      - {name: sex, data_type: varchar}
      - {name: race, data_type: varchar}
      - {name: birth_date, data_type: date}
      - {name: birth_year, data_type: integer}
      - {name: death_date, data_type: date}
      - {name: observed_from, data_type: date}
      - {name: observed_to, data_type: date}
      - name: followed_to
        data_type: date
        description: The end of the observed period, or the day of death if that is earlier.
      - &batch
        name: source_batch_id
        data_type: varchar
        description: The batch of the record's latest row.
      - &line
        name: source_line
        data_type: bigint
        description: That row's line in its file.

  - name: encounters
    description: One row for each stay or visit.
    config:
      meta: {key: [record_id], built_by: [record_id]}
    columns:
      - {name: record_id, data_type: varchar, data_tests: [unique, not_null]}
      - name: patient_id
        data_type: varchar
        data_tests:
          - relationships:
              arguments: {to: ref('patients'), field: patient_id}
              config: {severity: warn}
      - {name: start_date, data_type: date}
      - {name: end_date, data_type: date}
      - name: year
        data_type: integer
        description: As given, or else of the last day.
      - name: age_years
        data_type: double
        description: As given, or else completed years on the first day.
      - name: setting
        data_type: varchar
        data_tests:
          - accepted_values: {arguments: {values: [inpatient, outpatient, emergency]}}
      - {name: site, data_type: varchar}
      - name: sex
        data_type: varchar
        description: The patient's.
      - name: race
        data_type: varchar
        description: The patient's.
      - *batch
      - *line

  - name: diagnoses
    description: One row for each diagnosis, with a flag for each concept of the code_sets seed.
    config:
      contract: {enforced: false}  # the analyst's concepts add columns
      meta:
        key: &diagnosis [patient_id, record_id, date, code_system, code]
        built_by: [patient_id, record_id]
    data_tests:
      - one_row_for_each: {name: diagnoses_have_unique_keys, arguments: {key: *diagnosis}}
    columns:
      - {name: patient_id, data_type: varchar}
      - {name: code, data_type: varchar}
      - {name: code_system, data_type: varchar}
      - {name: record_id, data_type: varchar}
      - {name: date, data_type: date}
      - {name: position, data_type: integer}
      - name: known_on
        data_type: date
        description: Its date, or else its encounter's last day.
      - {name: prostate_cancer, data_type: boolean}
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
      - name: malformed_codes
        data_type: integer
        description: 1 if the code does not have the shape of its system's.
      - name: truncated_codes
        data_type: integer
        description: 1 if it stops short of a listed code, and so leaves a flag unknown.
      - *batch
      - *line

  - name: lab_results
    description: One row for each result of a laboratory test or measurement.
    config:
      meta: {key: &result [patient_id, date, code, result_id], built_by: [patient_id, date]}
    data_tests:
      - one_row_for_each: {name: lab_results_have_unique_keys, arguments: {key: *result}}
    columns:
      - {name: patient_id, data_type: varchar}
      - {name: date, data_type: date}
      - {name: code, data_type: varchar}
      - {name: value, data_type: double}
      - {name: qualifier, data_type: varchar}
      - {name: result_text, data_type: varchar}
      - {name: unit, data_type: varchar}
      - {name: result_id, data_type: varchar}
      - name: test
        data_type: varchar
        description: The code's name in the lab_codes seed, such as psa.
      - name: standard_value
        data_type: double
        description: The value in that test's usual unit. Null if it cannot be converted.
      - *batch
      - *line

  - name: data_warnings
    description: One row for each kind of row or code set entry that could not be used.
    data_tests:
      - every_row:
          name: marts_data_warnings_is_empty
          arguments: {satisfies: [message is null]}
          config: {severity: warn}
    columns:
      - name: message
        data_type: varchar
        description: What it is, with no patient's values.
      - name: records
        data_type: bigint
        description: How many there are. Null for an entry of a seed.

unit_tests:
  - name: an_encounter_has_the_year_of_its_end_and_the_completed_age_of_its_start
    model: encounters
    given:
      - input: ref('stg_encounters')
        format: csv
        rows: |
          record_id,patient_id,start_date,end_date,year,age_years
          eve_of_birthday,a,2010-12-30,2011-01-02,,
          birthday,a,2010-12-31,,,
          given,a,2010-12-31,,2012,70
          by_years,b,,,2010,
          before_birth,a,1950-01-01,,,
          no_patient,c,2010-01-01,,,
      - input: ref('patients')
        format: csv
        rows: |
          patient_id,birth_date,birth_year,sex
          a,1960-12-31,1960,male
          b,,1950,female
    expect:
      format: csv
      rows: |
        record_id,year,age_years,sex
        eve_of_birthday,2011,49,male
        birthday,2010,50,male
        given,2012,70,male
        by_years,2010,60,female
        before_birth,1950,,male
        no_patient,2010,,

  - name: a_result_is_converted_to_its_tests_unit_or_not_used
    model: lab_results
    given:
      - &results
        input: ref('stg_lab_results')
        format: csv
        rows: |
          result_id,code,value,unit
          usual,2857-1,4.1,ng/mL
          micrograms,psa-t,4.1,µg/L
          picograms,2857-1,900,pg/mL
          no_unit,2857-1,4.1,
          wrong_unit,2857-1,4.1,U/mL
          negative,2857-1,-1,ng/mL
          ucum,10334-1,35,k[IU]/L
          free_psa,10886-0,0.9,ng/mL
      - {<<: *results, input: "source('raw', 'lab_results')"}
      - input: ref('oncomart', 'lab_codes')
        rows: [{code: 2857-1, test: psa}, {code: PSA-T, test: psa}, {code: 10334-1, test: ca125}]
      - input: ref('oncomart', 'lab_units')
        format: csv
        rows: |
          test,unit,factor
          psa,ng/ml,1
          psa,ug/l,1
          psa,pg/ml,0.001
          ca125,u/ml,1
          ca125,ku/l,1
    expect:
      format: csv
      rows: |
        result_id,test,standard_value
        usual,psa,4.1
        micrograms,psa,4.1
        picograms,psa,0.9
        no_unit,psa,4.1
        wrong_unit,psa,
        negative,psa,
        ucum,ca125,35
        free_psa,,
