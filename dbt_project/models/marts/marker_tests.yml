version: 2

models:
  - name: marker_tests
    description: >
      One row for each person, marker and day tested, up to diagnosis. The columns that compare it
      with the test before are null on a first test. Letters are the predictors of Xu (2012).
      Columns without a description are those of the marker_results or marker_subjects source.
    config:
      meta:
        key: &key [test_id]
        built_by: [patient_id]
        sorts: [marker_results]
        # A case's label also depends on how long everyone else has been followed.
        revisit: >
          cancer_ever and (
            cancer is null and floor(day) <= (select max(labelled_until) from marts.marker_followup)
            or cancer and day > (select coalesce(min(labelled_until), '-inf') from marts.marker_followup)
          )
    data_tests:
      - one_row_for_each:
          name: marker_tests_have_unique_keys
          arguments: {key: *key}
      - every_row:
          name: marker_tests_are_consistent
          arguments:
            satisfies:
              - interval_months > 0
              - days_to_diagnosis >= 0
              - isfinite(velocity_per_month)
              - cancer_ever or not cancer
    columns: &test_columns
      - name: test_id
        data_type: varchar
        description: The patient, marker and whole day, joined by bars.
      - name: window_id
        data_type: varchar
        description: The same as test_id, and null on a first test.
      - {name: patient_id, data_type: varchar}
      - {name: marker, data_type: varchar}
      - {name: day, data_type: double}
      - {name: day_is_date, data_type: boolean}
      - {name: value, data_type: double}
      - {name: value_qualifier, data_type: varchar}
      - {name: sample_id, data_type: varchar}
      - {name: indication, data_type: varchar}
      - {name: assay, data_type: varchar}
      - {name: baseline_age_years, data_type: double}
      - {name: family_history, data_type: boolean}
      - {name: oophorectomy, data_type: boolean}
      - {name: diagnosis_day, data_type: double}
      - {name: diagnosis_day_is_date, data_type: boolean}
      - {name: last_followup_day, data_type: double}
      - {name: last_followup_day_is_date, data_type: boolean}
      - {name: stage, data_type: varchar}
      - name: test_date
        data_type: date
        description: The test's date, where days are calendar dates.
      - name: is_first
        data_type: boolean
        description: No earlier test exists.
      - name: is_last
        data_type: boolean
        description: No later test counts. This is hindsight, and no predictor.
      - name: age_years
        data_type: double
        description: Age at the test.
      - name: previous_day
        data_type: double
        description: The day of the test before.
      - name: previous_value
        data_type: double
        description: The result of the test before (C).
      - name: months_from_baseline
        data_type: double
        description: From baseline to the test before (L).
      - name: interval_months
        data_type: double
        description: From the test before to this one (T).
      - name: velocity_per_month
        data_type: double
        description: The change over the interval (V). Null below the minimum interval.
      - name: velocity_per_year
        data_type: double
        description: The same for a year.
      - name: three_test_velocity_per_year
        data_type: double
        description: The mean of this window's yearly rate and the one before.
      - name: earlier_count
        data_type: integer
        description: How many earlier results are above zero, and so have a logarithm.
      - name: earlier_log_mean
        data_type: double
        description: The mean of their natural logarithms.
      - name: earlier_log_sum_squares
        data_type: double
        description: The sum of the squares of those logarithms, not centred.
      - name: days_to_diagnosis
        data_type: double
        description: From the test to diagnosis.
      - name: followup_days
        data_type: double
        description: From the test to the last follow-up.
      - name: followup_years
        data_type: double
        description: From the test to diagnosis, or else to the last follow-up, if that is later.
      - name: cancer
        data_type: boolean
        description: Diagnosed within the marker's horizon. Null when unknown or too recent.
      - name: cancer_ever
        data_type: boolean
        description: Ever diagnosed. False needs follow-up up to the test at least.
      - name: excluded_not_screening
        data_type: boolean
        description: The test was for work-up or monitoring.
      - name: excluded_oophorectomy
        data_type: boolean
        description: Both ovaries were removed before screening.
      - name: excluded_unknown_family_history
        data_type: boolean
        description: Family history is not recorded.
      - name: assay_changed
        data_type: boolean
        description: The window's two tests used different assays.
      - name: censored_value
        data_type: boolean
        description: One of the window's results is a bound, such as <2.
      - name: mixed_date_scales
        data_type: boolean
        description: Dates met counts of days, so what compares them is null.
      - name: source_batch_id
        data_type: varchar
        description: The batch of the record's latest row.
      - name: source_line
        data_type: bigint
        description: That row's line in its file.

  - name: marker_windows
    description: >
      One row for each pair of consecutive tests, keyed by window_id.
    config:
      meta:
        # The model's own condition: a release reads these rows from the parts of marker_tests.
        rows_of_parent_where: not is_first
    columns: *test_columns

  - name: marker_followup
    description: One row for each marker, origin and scale of days on which anyone is followed.
    columns:
      - {name: marker, data_type: varchar}
      - name: is_linked
        data_type: boolean
        description: The follow-up is that of the patients table, and not of marker_subjects.
      - {name: day_is_date, data_type: boolean}
      - name: followup_end
        data_type: double
        description: The last day of anyone's follow-up.
      - name: labelled_until
        data_type: double
        description: The marker's horizon before that.
