version: 2

seeds:
  - name: code_sets
    description: >
      One row for each diagnosis code of a concept, or prefix ending in *. `origin` tells the codes of Alqahtani (2014)
      from those reconstructed from its damaged table, those translated by the CMS general
      equivalence mappings, and our additions.
    config:
      column_types: {concept: string, code_system: string, code: string}

  - name: bands
    description: >
      One row for each band of a scheme. A band runs from its lower edge to the next band's, and
      `includes_edge` says which of the two holds a value on the edge.
    config:
      column_types: {scheme: string, band: string, lower_edge: double, includes_edge: boolean}
    data_tests:
      - one_row_for_each:
          name: bands_have_distinct_edges
          arguments: {key: [scheme, lower_edge]}

  - name: psa_limits
    description: >
      The commonly quoted upper limits of PSA in ng/ml, by race and decade of age. Those for Black
      men are from Morgan et al., N Engl J Med 1996;335:304.
    config:
      column_types: {race: string, from_age: double, below_age: double, psa_limit: double}

  - name: marker_settings
    description: >
      One row for each marker. `horizon_months` is how long after a test a cancer counts for it, or
      `ever` for case-control data. Tests closer than `minimum_interval_days` have no velocity.
    config:
      column_types: {marker: string, horizon_months: string, minimum_interval_days: double}
    data_tests:
      - every_row:
          name: marker_settings_are_valid
          arguments:
            satisfies:
              - coalesce(horizon_months = 'ever' or try_cast(horizon_months as double) > 0, false)
              - coalesce(minimum_interval_days >= 0, false)

  - name: prostate_histologies
    description: The ranges of ICD-O-3 histologies for which SEER's prostate items hold.
    config:
      column_types: {first_code: integer, last_code: integer}

  - name: marker_diagnoses
    description: >
      One row for each diagnosis code that says something of a marker's subject: the invasive
      `cancer` screened for, a `past_cancer`, a `family_history` or an `oophorectomy`.
    config:
      column_types: {code: string}
    columns:
      - name: meaning
        data_tests:
          - accepted_values:
              arguments: {values: [cancer, past_cancer, family_history, oophorectomy]}

  - name: lab_codes
    description: One row for each LOINC or local code of a test. A test may be a marker.
    config:
      column_types: {code: string, test: string}
    columns:
      - {name: code, data_tests: [unique]}

  - name: lab_units
    description: One row for each unit of a test, with the factor that gives its usual unit.
    config:
      column_types: {test: string, unit: string, factor: double}
