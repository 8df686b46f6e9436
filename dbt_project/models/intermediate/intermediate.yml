version: 2

models:
  - name: int_biopsy_results
    description: One row for each biopsy, with its volume filled in and its outcome reconciled.
  - name: int_worst_polyps
    description: >
      One row for each colonoscopy with examined polyps, with the lowest and highest class that its
      worst polyp can have (1 average, 2 moderate, 3 advanced).
  - name: int_marker_results
    description: One row for each marker result, from marker_results or lab_results.
  - name: int_marker_draws
    description: One row for each person, marker and day tested.
  - name: int_marker_events
    description: One row for each diagnosis or registry case and the marker that it bears on.
  - name: int_linked_subjects
    description: One row for each person of the linked tables and marker tested.
  - name: int_marker_subjects
    description: One row for each person and marker, from marker_subjects and the linked tables.

unit_tests:
  - name: volume_comes_from_dimensions_only_where_absent
    model: int_biopsy_results
    given:
      - input: ref('stg_prostate_biopsies')
        format: csv
        rows: |
          record_id,prostate_volume_ml,prostate_length_cm,prostate_width_cm,prostate_height_cm
          measured,30,4,4,4
          computed,,4,4,4
          incomplete,,4,4,
    expect:
      format: csv
      rows: |
        record_id,prostate_volume_ml
        measured,30
        computed,33.472
        incomplete,

  - name: grade_fills_the_outcome_unless_they_contradict
    model: int_biopsy_results
    given:
      - input: ref('stg_prostate_biopsies')
        format: csv
        rows: |
          record_id,cancer,isup_grade
          grade_0,,0
          grade_1,,1
          pending,,
          benign_but_graded,false,3
          cancer_but_grade_0,true,0
    expect:
      format: csv
      rows: |
        record_id,cancer,isup_grade,outcome_contradictory
        grade_0,false,0,false
        grade_1,true,1,false
        pending,,,false
        benign_but_graded,,,true
        cancer_but_grade_0,,,true

  - name: polyps_are_classed_by_histology_size_and_dysplasia
    model: int_worst_polyps
    given:
      - input: ref('stg_polyps')
        format: csv
        rows: |
          record_id,histology,size_mm,high_grade_dysplasia
          cancer,cancer,2,
          villous,villous,,
          tubulovillous,tubulovillous,3,false
          dysplastic,tubular,3,true
          large_adenoma,tubular,10,
          small_adenoma,tubular,9.9,
          unmeasured_adenoma,tubular,,
          large_serrated,serrated,10,
          small_serrated,serrated,5,
          large_hyperplastic,hyperplastic,10,
          small_hyperplastic,hyperplastic,9,
          unmeasured_hyperplastic,hyperplastic,,
          inflammatory,other,30,
          worst_of_two,hyperplastic,,
          worst_of_two,tubular,4,
    expect:
      format: csv
      rows: |
        record_id,lowest_class,highest_class
        cancer,3,3
        villous,3,3
        tubulovillous,3,3
        dysplastic,3,3
        large_adenoma,3,3
        small_adenoma,2,2
        unmeasured_adenoma,2,3
        large_serrated,3,3
        small_serrated,2,2
        large_hyperplastic,2,2
        small_hyperplastic,1,1
        unmeasured_hyperplastic,1,2
        inflammatory,1,1
        worst_of_two,2,2

  - name: the_highest_result_of_a_day_stands
    model: int_marker_draws
    given:
      - input: ref('int_marker_results')
        format: csv
        rows: |
          patient_id,marker,day,sample_id,value,value_qualifier
          a,ca125,10,first,40,
          a,ca125,10,,20,
          a,ca125,10.5,third,30,
          a,ca125,11,bound,2,<
          a,ca125,11,exact,2,
          a,ca125,11,at_most,2,<=
          a,ca125,12,at_least,9,>=
          a,ca125,12,above,9,>
          a,psa,10,other_marker,1,
    expect:
      format: csv
      rows: |
        marker,day,sample_id,value
        ca125,10,first,40
        ca125,11,exact,2
        ca125,12,above,9
        psa,10,other_marker,1

  - name: the_first_cancer_code_or_registry_case_is_the_diagnosis
    model: int_linked_subjects
    overrides:
      macros: {oncomart.loaded_columns: [patient_id]}
    given:
      - input: ref('int_marker_results')
        format: csv
        rows: |
          patient_id,marker,day,day_is_date,from_laboratory
          case,psa,14610,true,true
          case,psa,15000,true,true
          past,psa,14610,true,false
          possible,psa,14610,true,true
          free,psa,14610,true,true
          of_another_cohort,psa,14610,true,false
      - input: ref('patients')
        format: csv
        rows: |
          patient_id,birth_date,birth_year,followed_to
          case,1960-12-31,1960,2015-01-01
          past,,1960,2015-01-01
          possible,,,2015-01-01
          free,,,2015-01-01
      - input: ref('int_marker_events')
        format: csv
        rows: |
          patient_id,marker,meaning,day
          case,psa,cancer,15100
          case,psa,cancer,15200
          case,psa,past_cancer,15300
          past,psa,past_cancer,15000
          past,psa,cancer,15100
          possible,psa,possible_cancer,
          free,ca125,cancer,15100
    expect:
      format: csv
      rows: |
        patient_id,baseline_age_years,diagnosis_day,diagnosed_earlier,last_followup_day
        case,49,15100,false,16436
        past,50,15000,true,16436
        possible,,,false,
        free,,,false,16436

  - name: codes_and_registry_cases_bear_on_their_marker
    model: int_marker_events
    given:
      - input: ref('oncomart', 'marker_diagnoses')
        format: csv
        rows: |
          marker,meaning,code_system,code
          psa,cancer,icd10cm,C61
          psa,cancer,snomed,399068003
          ca125,cancer,icd10cm,C570
      - input: ref('diagnoses')
        format: csv
        rows: |
          patient_id,code,code_system,known_on,malformed_codes
          filled,c61x,icd10cm,1970-01-02,0
          child,C57.01,icd10cm,1970-01-02,0
          truncated,C57,icd10cm,1970-01-02,0
          undated,399068003,snomed,,0
          longer_number,3990680031,snomed,1970-01-02,0
      - input: ref('registry_tumours')
        format: csv
        rows: |
          patient_id,primary_site,is_prostate,male_genital,behaviour,diagnosis_date,year
          registered,C619,true,true,,1970-01-03,1970
          in_a_year,C619,true,true,malignant,,1970
          lymphoma,C619,false,true,malignant,1970-01-03,1970
          in_situ,C570,false,false,in_situ,1970-01-03,1970
    expect:
      format: csv
      rows: |
        patient_id,marker,meaning,day
        filled,psa,cancer,1
        child,ca125,cancer,1
        truncated,ca125,possible_cancer,1
        undated,psa,possible_cancer,
        registered,psa,cancer,2
        in_a_year,psa,past_cancer,364
