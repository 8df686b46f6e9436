{{ oncomart.current_records('colonoscopies') }}
