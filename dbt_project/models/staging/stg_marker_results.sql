{{ oncomart.current_records('marker_results') }}
