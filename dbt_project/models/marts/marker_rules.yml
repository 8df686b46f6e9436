unit_tests:
  - name: the_two_worked_velocities_of_xu_2012
    description: 305 U/ml over 11 months is 27.727, and 1,814 over 13 months is 139.538.
    model: marker_tests
    given:
      - input: ref('int_marker_draws')
        format: csv
        rows: |
          patient_id,marker,day,whole_day,value,day_is_date
          a,ca125,0,0,50,false
          a,ca125,334.8125,334,355,false
          b,ca125,0,0,45,false
          b,ca125,395.6875,395,1859,false
      - &no_subjects {input: ref('int_marker_subjects'), rows: []}
      - &settings
        input: ref('oncomart', 'marker_settings')
        rows:
          - {marker: ca125, horizon_months: "12", minimum_interval_days: 28}
          - {marker: psa, horizon_months: ever, minimum_interval_days: 0}
      - &followup
        input: ref('marker_followup')
        rows: [{marker: ca125, is_linked: false, day_is_date: false, labelled_until: 634.75}]
    expect:
      format: csv
      rows: |
        test_id,interval_months,velocity_per_month
        a|ca125|0,,
        a|ca125|334,11,27.727272727272727
        b|ca125|0,,
        b|ca125|395,13,139.53846153846155

  - name: tests_pair_by_day_whatever_order_they_arrive_in
    description: Day 487 arrives last and splits a pair; a skipped round only lengthens a window.
    model: marker_tests
    given:
      - input: ref('int_marker_draws')
        format: csv
        rows: |
          patient_id,marker,day,whole_day,value,day_is_date
          a,ca125,1948,1948,6,false
          a,ca125,0,0,10,false
          a,ca125,974,974,22,false
          a,ca125,487,487,14,false
          a,psa,700,700,1,false
      - input: ref('int_marker_subjects')
        rows: [{patient_id: a, marker: ca125, baseline_age_years: 60}]
      - *settings
      - *followup
    expect:
      format: csv
      rows: |
        day,previous_value,months_from_baseline,interval_months,velocity_per_month,three_test_velocity_per_year,is_first,is_last
        0,,,,,,true,false
        487,10,0,16,0.25,,false,false
        974,14,16,16,0.5,4.5,false,false
        1948,22,32,32,-0.5,0,false,true
        700,,,,,,true,true

  - name: tests_days_apart_have_no_velocity
    model: marker_tests
    given:
      - input: ref('int_marker_draws')
        format: csv
        rows: |
          patient_id,marker,day,whole_day,value,day_is_date
          a,ca125,0,0,10,false
          a,ca125,3,3,16,false
          a,ca125,490,490,20,false
      - *no_subjects
      - *settings
      - *followup
    expect:
      format: csv
      rows: |
        day,velocity_per_month,three_test_velocity_per_year
        0,,
        3,,
        490,0.25,

  - name: bounds_and_assay_changes_are_flagged_and_zero_has_no_logarithm
    model: marker_tests
    given:
      - input: ref('int_marker_draws')
        format: csv
        rows: |
          patient_id,marker,day,whole_day,value,value_qualifier,assay,indication,day_is_date
          a,ca125,0,0,1,<,I,screening,false
          a,ca125,487,487,0,,I,,false
          a,ca125,974,974,8,,II,work_up,false
      - *no_subjects
      - *settings
      - *followup
    expect:
      format: csv
      rows: |
        day,censored_value,assay_changed,excluded_not_screening,earlier_count,earlier_log_mean
        0,true,false,false,0,
        487,true,false,false,1,0
        974,false,true,true,1,0

  - name: tests_after_diagnosis_never_count
    model: marker_tests
    given:
      - input: ref('int_marker_draws')
        format: csv
        rows: |
          patient_id,marker,day,whole_day,value,day_is_date
          a,ca125,0,0,10,false
          a,ca125,400,400,90,false
          a,ca125,401,401,300,false
      - input: ref('int_marker_subjects')
        rows: [{patient_id: a, marker: ca125, diagnosis_day: 400, is_linked: false}]
      - *settings
      - *followup
    expect:
      format: csv
      rows: |
        day,is_last,days_to_diagnosis,cancer,cancer_ever
        0,false,400,false,true
        400,true,0,true,true

  - name: the_hour_of_a_test_never_puts_it_after_that_days_diagnosis_or_contact
    model: marker_tests
    given:
      - input: ref('int_marker_draws')
        format: csv
        rows: |
          patient_id,marker,day,whole_day,day_is_date,value
          case,psa,16539.75,16539,true,4
          case,psa,18000.4375,18000,true,9
          case,psa,18001.1,18001,true,9
          timed_case,psa,18000.4375,18000,true,9
          counted_case,psa,100.5,100,false,9
          control,psa,18000.4375,18000,true,9
      - input: ref('int_marker_subjects')
        format: csv
        rows: |
          patient_id,marker,diagnosis_day,diagnosis_day_is_date,last_followup_day,last_followup_day_is_date
          case,psa,18000,true,,
          timed_case,psa,18000.25,true,,
          counted_case,psa,100,false,,
          control,psa,,,18000,true
      - *settings
      - *followup
    expect:
      format: csv
      rows: |
        patient_id,is_last,days_to_diagnosis,followup_years,cancer
        case,false,1461,4,true
        case,true,0,0,true
        timed_case,true,0,0,true
        counted_case,true,0,0,true
        control,true,,0,false

  - name: a_label_needs_follow_up_to_the_horizon
    description: Nobody is followed past day 1000, so neither recent test has a label.
    model: marker_tests
    given:
      - input: ref('int_marker_draws')
        format: csv
        rows: |
          patient_id,marker,day,whole_day,value,day_is_date
          case,ca125,0,0,9,false
          followed,ca125,0,0,9,false
          lost,ca125,0,0,9,false
          unregistered,ca125,0,0,9,false
          recent_case,ca125,900,900,9,false
          recent_non_case,ca125,900,900,9,false
          ever_case,psa,-900,-900,9,false
          ever_control,psa,-10,-10,9,false
      - input: ref('int_marker_subjects')
        format: csv
        rows: |
          patient_id,marker,diagnosis_day,last_followup_day,is_linked
          case,ca125,365,365,false
          followed,ca125,,366,false
          lost,ca125,,365,false
          recent_case,ca125,950,950,false
          recent_non_case,ca125,,1000,false
          ever_case,psa,0,,false
          ever_control,psa,,0,false
      - *settings
      - *followup
    expect:
      format: csv
      rows: |
        patient_id,cancer,cancer_ever
        case,true,true
        followed,false,false
        lost,,false
        unregistered,,
        recent_case,,true
        recent_non_case,,false
        ever_case,true,true
        ever_control,false,false

  - name: calendar_dates_start_at_the_first_test_and_never_meet_day_counts
    model: marker_tests
    given:
      - input: ref('int_marker_draws')
        format: csv
        rows: |
          patient_id,marker,day,whole_day,day_is_date,value
          dated,ca125,18262,18262,true,9
          dated,ca125,19723,19723,true,9
          mixed_tests,ca125,0,0,false,9
          mixed_tests,ca125,18262,18262,true,9
          mixed_outcome,ca125,18262,18262,true,9
      - input: ref('int_marker_subjects')
        rows:
          - {patient_id: dated, marker: ca125, baseline_age_years: 60}
          - {patient_id: mixed_outcome, marker: ca125, diagnosis_day: 100}
      - *settings
      - *followup
    expect:
      format: csv
      rows: |
        patient_id,test_date,age_years,interval_months,cancer,mixed_date_scales
        dated,2020-01-01,60,,,false
        dated,2024-01-01,64,48,,false
        mixed_tests,,,,,false
        mixed_tests,2020-01-01,,,,true
        mixed_outcome,2020-01-01,,,,true

  - name: linked_facts_count_only_from_their_day
    model: marker_tests
    given:
      - input: ref('int_marker_draws')
        format: csv
        rows: |
          patient_id,marker,day,whole_day,day_is_date,value
          a,ca125,100,100,true,9
          a,ca125,200,200,true,9
          a,ca125,300,300,true,9
          history,psa,100,100,true,9
          history,psa,200,200,true,9
      - input: ref('int_marker_subjects')
        format: csv
        rows: |
          patient_id,marker,family_history_day,oophorectomy_day,first_followup_day,last_followup_day,last_followup_day_is_date,diagnosis_day,diagnosis_day_is_date,diagnosed_earlier
          a,ca125,200,250,150,900,true,,,false
          history,psa,,,,900,true,150,true,true
      - *settings
      - *followup
    expect:
      format: csv
      rows: |
        patient_id,day,family_history,excluded_oophorectomy,cancer,followup_years
        a,100,false,false,,
        a,200,true,false,false,1.9164955509924708
        a,300,true,true,false,1.6427104722792607
        history,100,,false,,
