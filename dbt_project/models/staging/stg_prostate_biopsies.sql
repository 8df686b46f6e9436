{{ oncomart.current_records('prostate_biopsies') }}
