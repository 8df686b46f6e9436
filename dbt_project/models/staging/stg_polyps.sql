{{ oncomart.current_records('polyps') }}
