{{ oncomart.current_records('marker_subjects') }}
