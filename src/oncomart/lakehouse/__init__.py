"""The discharge path on Spark, for data that has outgrown one machine. Needs the `spark` extra."""
