# Rscript bootstrap.R FILE FORMULA DRAWS: prints the seconds that rms takes, and its corrected AUC.
suppressMessages(library(rms))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
seconds <- system.time({
  fit <- lrm(as.formula(arguments[2]), rows, x = TRUE, y = TRUE)
  found <- validate(fit, B = as.integer(arguments[3]))
})[["elapsed"]]
cat(seconds, found["Dxy", "index.corrected"] / 2 + 0.5, "\n")
