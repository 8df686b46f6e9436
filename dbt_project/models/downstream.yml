version: 2

# What oncomart makes from the marts, so that the lineage runs from file to dashboard. Models
# cannot select from these: they exist in a release, which `oncomart sql` reads.
sources:
  - name: scores
    description: Written by the live ONNX models from the marts, after dbt has run.
    tables:
      - name: current
        description: One row for each study and record, with its probability or why it has none.

exposures:
  - name: studies
    label: Studies and their ONNX models
    type: ml
    description: Trained on the marts, and then scoring them into scores.current.
    owner: {name: oncomart}
    depends_on:
      - ref('biopsies')
      - ref('colonoscopy_findings')
      - ref('discharge_risk_factors')
      - ref('linked_biopsies')
      - ref('marker_tests')
      - ref('registry_tumours')
      - ref('survey_respondents')

  - name: dashboard
    label: Dashboard
    type: dashboard
    description: Results, worklists, lookups and data quality, from the current release.
    owner: {name: oncomart}
    depends_on:
      - source('scores', 'current')
      - ref('biopsies')
      - ref('colonoscopy_findings')
      - ref('data_warnings')
      - ref('discharge_code_quality')
      - ref('discharge_risk_factors')
      - ref('marker_tests')
      - ref('marker_windows')
