{{ oncomart.current_records('survey_adults') }}
