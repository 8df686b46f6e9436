"""What the models use of dbt's adapter."""


def quote(name):
    return name
