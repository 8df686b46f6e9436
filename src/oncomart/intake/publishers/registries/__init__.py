"""Cancer registries: SEER, SEER*Stat and NAACCR."""
