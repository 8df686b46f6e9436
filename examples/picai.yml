# PI-CAI's clinical_information/marksheet.csv (github.com/DIAGNijmegen/picai_labels, CC BY-NC 4.0).
#   oncomart ingest prostate_biopsies marksheet.csv --mapping picai.yml
columns:
  record_id: study_id
  exam_date: mri_date
  # One category for each lesion, as in "4,N/A,3".
  pirads: {sql: "list_max(regexp_extract_all(lesion_PIRADS, '[1-5]'))"}
  # An exam without tissue sampling is listed as negative, but its outcome is not known.
  cancer: {sql: "case when histopath_type is not null then cast(case_ISUP as double) > 0 end"}
  isup_grade: {sql: "case when histopath_type is not null then case_ISUP end"}
  # An assumption: the file does not record ancestry, and its three centres are Dutch.
  african_ancestry: {constant: false}
