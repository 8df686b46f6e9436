title: The inpatient and registry networks combined
description: >
  The thesis joins its two networks, but NIS and SEER share no patients, so nothing validated the
  join. Here it is fitted and validated on men who have both a biopsy and a discharge.
table: linked_biopsies
key: record_id
patient: patient_id
outcome: {column: high_grade, label: Prostate cancer of ISUP grade 4 or 5, graded_among: cancer}
models:
  combiner: {family: combined, of: [inpatient_prostate/network, registry_high_grade/network]}
worklist_days: null
