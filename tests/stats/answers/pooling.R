# Writes pooling.json: Rscript pooling.R
library(metafor)
set.seed(1)
cases <- lapply(list(c(2, 0.3), c(3, 0), c(3, 0.5), c(5, 0.2), c(12, 0.1), c(30, 1)), function(case) {
  variances <- round(runif(case[1], 0.005, 0.08), 4)
  values <- round(rnorm(case[1], 0.7, sqrt(variances + case[2]^2)), 4)
  fit <- rma(values, variances, method = "REML", test = "knha", control = list(threshold = 1e-12))
  new <- predict(fit)
  list(values = values, variances = variances, pooled = c(fit$b, fit$ci.lb, fit$ci.ub, new$pi.lb, new$pi.ub, fit$tau2))
})
writeLines(jsonlite::toJSON(cases, digits = 10), "pooling.json")
