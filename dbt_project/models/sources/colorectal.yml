version: 2

sources:
  - name: raw
    tables:
      - name: colonoscopies
        description: >
          One row for each screening colonoscopy, done or planned. Where no finding is given, it
          is derived from the polyps.
        config: {meta: {key: [record_id]}}
        columns:
          - name: record_id
            data_type: varchar
            description: The colonoscopy.
            config: {meta: {required: true, identifies: true, aliases: [colonoscopy_id, exam_id]}}
          - name: age_years
            data_type: double
            description: Age in years at the exam.
            config:
              meta:
                label: Age
                unit: years
                min: 18
                max: 124
                aliases: [age, patient_age]
          - name: patient_id
            data_type: varchar
            description: The person, who may have several records.
            config: {meta: {identifies: true, aliases: [mrn, person_id, subject_id]}}
          - name: site
            data_type: varchar
            description: The hospital or centre.
            config: {meta: {label: Site, aliases: [center, centre, hospital]}}
          - name: exam_date
            data_type: date
            description: The day of the exam.
            config: {meta: {label: Exam date, identifies: true, aliases: [colonoscopy_date]}}
          - name: sex
            data_type: varchar
            description: Sex as recorded.
            config:
              meta:
                label: Sex
                values: [female, male]
                synonyms: {f: female, m: male, woman: female, man: male}
                aliases: [gender]
          - name: bmi
            data_type: double
            description: Body mass index.
            config: {meta: {label: BMI, unit: kg/m², min: 10, max: 100, on_invalid: blank}}
          - name: family_history
            data_type: boolean
            description: A first-degree relative had colorectal cancer.
            config: {meta: {label: Family history}}
          - name: alcohol_ever
            data_type: boolean
            description: Drinks alcohol or used to.
            config: {meta: {label: Ever drank alcohol, aliases: [alcohol]}}
          - name: smoker_ever
            data_type: boolean
            description: Smokes or used to.
            config: {meta: {label: Ever smoked}}
          - name: diabetes
            data_type: boolean
            description: Has diabetes.
            config: {meta: {label: Diabetes}}
          - name: fit_positive
            data_type: boolean
            description: The faecal immunochemical test was positive. Empty when none was done.
            config: {meta: {label: Positive FIT}}
          - name: fit_ng_ml
            data_type: double
            description: The quantitative FIT result.
            config: {meta: {label: FIT, unit: ng/ml, min: 0, max: 1000000}}
          - name: fit_qualifier
            data_type: varchar
            description: Set when the laboratory reported a bound, as in <0.1, instead of a value.
            config: {meta: {qualifier_of: fit_ng_ml, values: ['<', '<=', '>', '>=']}}
          - name: symptomatic
            data_type: boolean
            description: Exclusion flag. Had bowel symptoms.
            config: {meta: {label: Symptoms, aliases: [symptoms]}}
          - name: prior_colorectal_cancer
            data_type: boolean
            description: Exclusion flag. Had colorectal cancer before.
            config: {meta: {label: Earlier colorectal cancer}}
          - name: colonoscopy_within_10_years
            data_type: boolean
            description: Exclusion flag. Had a colonoscopy in the last ten years.
            config: {meta: {label: Colonoscopy within 10 years}}
          - name: incomplete_exam
            data_type: boolean
            description: Exclusion flag. The exam did not reach the caecum.
            config: {meta: {label: Incomplete exam, known_later: true}}
          - name: polyp_not_retrieved
            data_type: boolean
            description: Exclusion flag. A polyp was seen but not examined.
            config: {meta: {label: Polyp not retrieved, known_later: true}}
          - name: polyp_count
            data_type: integer
            description: Polyps found. 0 marks a finished exam without any, as against one still to come.
            config: {meta: {label: Polyps found, outcome: true, min: 0, max: 1000}}
          - name: finding
            data_type: varchar
            description: The risk class of the worst finding.
            config:
              meta:
                label: Finding
                outcome: true
                values: [average, moderate, advanced]
                rises_with: [age_years, fit_positive]

      - name: polyps
        description: >
          One row for each polyp examined.
        config: {meta: {key: [record_id, polyp_number], belongs_to: colonoscopies}}
        columns:
          - name: record_id
            data_type: varchar
            description: The colonoscopy.
            config: {meta: {required: true, identifies: true, aliases: [colonoscopy_id, exam_id]}}
          - name: polyp_number
            data_type: integer
            description: The polyp's number within its colonoscopy.
            config: {meta: {required: true, min: 0, max: 1000}}
          - name: histology
            data_type: varchar
            description: The pathologist's diagnosis.
            config:
              meta:
                required: true
                label: Histology
                values: [cancer, villous, tubulovillous, tubular, serrated, hyperplastic, other]
                synonyms:
                  adenocarcinoma: cancer
                  carcinoma: cancer
                  villous_adenoma: villous
                  tubulovillous_adenoma: tubulovillous
                  tubular_adenoma: tubular
                  adenoma: tubular
                  sessile_serrated: serrated
                  serrated_adenoma: serrated
                  inflammatory: other
          - name: size_mm
            data_type: double
            description: The largest diameter.
            config: {meta: {label: Size, unit: mm, min: 0, max: 300, typical: [1.5, 30]}}
          - name: high_grade_dysplasia
            data_type: boolean
            description: High-grade dysplasia was found.
            config: {meta: {label: High-grade dysplasia}}
