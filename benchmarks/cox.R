# Rscript cox.R FILE FORMULA DRAWS: prints the seconds that R takes, and the model's C.
# With draws, that is rms::validate and its corrected C; without, coxph, which also computes a C.
suppressMessages({library(rms); library(survival)})
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1]); formula <- as.formula(arguments[2]); draws <- as.integer(arguments[3])
seconds <- system.time(
  found <- if (draws) validate(cph(formula, rows, x = TRUE, y = TRUE), B = draws)["Dxy", "index.corrected"] / 2 + 0.5
           else coxph(formula, rows)$concordance[["concordance"]]
)[["elapsed"]]
cat(seconds, found, "\n")
