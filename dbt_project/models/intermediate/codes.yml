version: 2

models:
  - name: int_code_entries
    description: One row for each entry of the code_sets seed, with any reason to ignore it.
  - name: int_code_stems
    description: One row for each beginning of a code that says something of a concept.
  - name: int_coded_discharges
    description: One row for each discharge of the flat source, with its flags.
  - name: int_inpatient_stays
    description: One row for each inpatient encounter, with its flags.

unit_tests:
  - name: an_entry_that_can_match_nothing_says_why
    model: int_code_entries
    given:
      - input: ref('oncomart', 'code_sets')
        format: csv
        rows: |
          concept,code_system,code
          Type 2 diabetes,ICD10CM,e11.*
          cancers,icd10cm,C*
          a,icd9cm,E11.9
          b,icd9cm,C6*
          c,icd10cm,E*9
          d,icd10,E11
          year,icd10cm,E11
    expect:
      format: csv
      rows: |
        concept,is_prefix,problem
        type_2_diabetes,true,
        cancers,true,
        a,false,no code of that system has this shape
        b,true,no code of that system begins so
        c,false,no code of that system has this shape
        d,false,"the code system is not icd9cm, icd10cm or snomed"
        year,false,a mart already has a column of that name

  - name: a_child_listed_elsewhere_leaves_only_a_category_that_is_spelt_out
    model: int_code_stems
    given:
      - input: ref('int_code_entries')
        format: csv
        rows: |
          concept,code_system,code,is_prefix
          other,icd9cm,V164,false
          other,icd9cm,V1641,false
          prostate,icd9cm,V1642,false
          any,icd9cm,V16,false
          any,snomed,111111,false
          other,snomed,111111,false
          prostate,snomed,111111,false
    expect:
      format: csv
      rows: |
        concept,stem,effect
        other,V164,listed
        other,V1641,listed
        other,V1642,elsewhere
        other,V16,parent
        prostate,V1642,listed
        prostate,V16,parent
        any,V16,listed
        any,111111,listed
        other,111111,listed
        prostate,111111,listed

  - name: codes_match_within_their_system_however_they_are_written
    model: int_coded_discharges
    overrides:
      macros:
        oncomart.loaded_columns: [dx1, dx2]
        oncomart.diagnosis_concepts: [cancer, obesity]
    given:
      - input: ref('stg_discharges')
        format: csv
        rows: |
          record_id,code_system,has_diagnoses,dx1,dx2
          plain,icd9cm,true,185,2780
          dotted,icd9cm,true,4019,v10.46
          padded,icd9cm,true,185.0,278.0X
          leading_zero,icd9cm,true,0185,
          filled_and_child,icd10cm,true,c61X,E66.811
          prefix,icd10cm,true,C50.911,
          elsewhere,icd10cm,true,E66.89,
          truncated,icd9cm,true,278,
          truncated_but_settled,icd9cm,true,278.X,27801
          wrong_system,icd10cm,true,185,2780
          no_codes,icd9cm,true,,
          no_code_columns,icd9cm,false,,
      - input: source('raw', 'discharges')
        format: csv
        rows: |
          dx1,dx2
          185,2780
          4019,v10.46
          185.0,278.0X
          c61X,E66.811
          C50.911,E66.89
          278,278.X
          0185,27801
      - input: ref('int_code_stems')
        format: csv
        rows: |
          concept,code_system,stem,effect
          cancer,icd9cm,185,listed
          cancer,icd9cm,V1046,listed
          cancer,icd10cm,C61,listed
          cancer,icd10cm,C5,prefix
          obesity,icd9cm,2780,listed
          obesity,icd9cm,278,parent
          obesity,icd10cm,E668,listed
          obesity,icd10cm,E6689,elsewhere
    expect:
      format: csv
      rows: |
        record_id,cancer,obesity,malformed_codes,truncated_codes
        plain,true,true,0,0
        dotted,true,false,0,0
        padded,true,true,0,0
        leading_zero,false,false,0,0
        filled_and_child,true,true,0,0
        prefix,true,false,0,0
        elsewhere,false,false,0,0
        truncated,false,,0,1
        truncated_but_settled,false,true,0,1
        wrong_system,false,false,2,0
        no_codes,false,false,0,0
        no_code_columns,,,0,0

  - name: a_stay_has_its_own_patients_diagnoses
    model: int_inpatient_stays
    overrides:
      macros: {oncomart.diagnosis_concepts: [obesity]}
    given:
      - input: ref('encounters')
        format: csv
        rows: |
          record_id,patient_id,year,setting
          coded,a,2020,inpatient
          partly_snomed,a,2020,inpatient
          only_snomed,a,2020,inpatient
          truncated,a,2020,inpatient
          uncoded,a,2020,inpatient
          visit,a,2020,outpatient
      - input: ref('diagnoses')
        format: csv
        rows: |
          record_id,patient_id,code_system,obesity
          coded,a,icd9cm,true
          coded,a,icd9cm,
          partly_snomed,a,icd10cm,false
          partly_snomed,a,snomed,
          only_snomed,a,snomed,
          truncated,a,icd9cm,false
          truncated,a,icd9cm,
          uncoded,b,icd9cm,true
    expect:
      format: csv
      rows: |
        record_id,obesity
        coded,true
        partly_snomed,false
        only_snomed,
        truncated,
        uncoded,
