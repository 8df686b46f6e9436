version: 2

models:
  - name: survey_respondents
    description: >
      One row for each respondent and survey year. Columns without a description are those of the
      survey_adults source.
    config:
      meta: {key: &key [record_id, year]}
    data_tests:
      - one_row_for_each:
          name: survey_respondents_have_unique_keys
          arguments: {key: *key}
    columns:
      - {name: record_id, data_type: varchar}
      - {name: year, data_type: integer}
      - {name: age_years, data_type: double}
      - {name: sex, data_type: varchar}
      - {name: race, data_type: varchar}
      - {name: bmi, data_type: double}
      - {name: prostate_cancer, data_type: boolean}
      - {name: vigorous_per_week, data_type: double}
      - {name: moderate_per_week, data_type: double}
      - {name: strengthening_per_week, data_type: double}
      - {name: stratum, data_type: varchar}
      - {name: weight, data_type: double}
      - {name: cluster, data_type: varchar}
      - name: vigorous_weekly
        data_type: boolean
        description: Vigorous activity at least once a week.
      - name: moderate_weekly
        data_type: boolean
        description: Moderate activity at least once a week.
      - name: strengthening_weekly
        data_type: boolean
        description: Strengthening activity at least once a week.
      - name: source_batch_id
        data_type: varchar
        description: The batch of the record's latest row.
      - name: source_line
        data_type: bigint
        description: That row's line in its file.

unit_tests:
  - name: weekly_means_at_least_once_a_week
    model: survey_respondents
    given:
      - input: ref('stg_survey_adults')
        rows: [{vigorous_per_week: 1, moderate_per_week: 0.5}]
    expect:
      rows: [{vigorous_weekly: true, moderate_weekly: false, strengthening_weekly: null}]
