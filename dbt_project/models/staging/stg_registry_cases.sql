{{ oncomart.current_records('registry_cases') }}
