{{ oncomart.current_records('discharges', given={'has_diagnoses': oncomart.diagnosis_columns()}) }}
