# Writes cohort.csv, a made-up cohort, and answers.json, what R computes on it. Run from this folder.
# Needs the packages below; Debian has them as r-cran-*.
suppressMessages({library(rms); library(pROC); library(nnet); library(survey); library(brglm2)
                  library(sandwich); library(rpart); library(jsonlite)})
set.seed(20)
n <- 360
d <- data.frame(patient = sample(0:149, n, TRUE), age = sample(50:75, n, TRUE),
                marker = round(rlnorm(n, 1.5, 0.7), 1), flag = rbinom(n, 1, 0.3))
eta <- with(d, -6.5 + 0.07 * age + 0.8 * log(marker) + 0.9 * flag + rnorm(150)[patient + 1])
d$y <- rbinom(n, 1, plogis(eta))
d$grade <- d$y * (1 + rbinom(n, 1, plogis(-1.5 + 0.2 * d$marker)))
d$rare <- as.integer(d$grade == 0 & runif(n) < 0.04)
d$risk <- round(plogis(-5 + 0.05 * d$age + 0.15 * d$marker + d$flag), 2)
d$psu <- d$patient %% 25
d$stratum <- d$psu %/% 3 # the last stratum has one cluster
d$weight <- round(runif(n, 1, 9), 2)
write.csv(d, "cohort.csv", row.names = FALSE, quote = FALSE)

tight <- list(epsilon = 1e-13, maxit = 100)
logistic <- function(formula) glm(formula, binomial, d, control = tight)
test <- function(t) unname(c(t$statistic, t$parameter[1], t$p.value))
with_interval <- function(fit, i, v = vcov(fit)) unname(coef(fit)[i] + c(0, -1, 1) * qnorm(.975) * sqrt(v[i, i]))
out <- list()

fit <- logistic(y ~ age + marker + flag); null <- logistic(y ~ 1)
out$binary <- list(
  coefficients = coef(fit), covariance = vcov(fit), log_likelihood = c(logLik(fit)),
  likelihood_ratio = fit$null.deviance - fit$deviance, score = anova(null, fit, test = "Rao")$Rao[2],
  wald = c(coef(fit)[-1] %*% solve(vcov(fit)[-1, -1], coef(fit)[-1])),
  score_beyond_age = unlist(anova(logistic(y ~ age), fit, test = "Rao")[2, c("Rao", "Df", "Pr(>Chi)")]),
  flag_odds_ratio = exp(with_interval(fit, 4)), flag_p = coef(summary(fit))[4, 4],
  nagelkerke = lrm(y ~ age + marker + flag, d)$stats[["R2"]],
  clustered = vcovCL(fit, d$patient, type = "HC0"))

three <- multinom(grade ~ age + marker + flag, d, trace = FALSE, reltol = 1e-15, maxit = 2000, Hess = TRUE)
out$multinomial <- list(coefficients = t(coef(three)), covariance = vcov(three), log_likelihood = c(logLik(three)))

firth <- glm(y ~ age + marker + rare, binomial, d, method = "brglmFit", type = "AS_mean", epsilon = 1e-11, maxit = 500,
             start = c(coef(logistic(y ~ age + marker)), 0), slowit = .5) # diverges from the default start
stopifnot(firth$converged)
out$firth <- list(coefficients = coef(firth), standard_errors = sqrt(diag(vcov(firth))))
firth <- brmultinom(factor(grade) ~ age + marker + rare, d, type = "AS_mean", epsilon = 1e-11, maxit = 500)
out$firth_multinomial <- list(coefficients = t(coef(firth)))

curve_of <- function(score) roc(d$y, score, direction = "<", levels = c(0, 1))
paired <- roc.test(curve_of(d$risk), curve_of(d$marker))
best <- coords(curve_of(d$marker), "best", ret = c("sensitivity", "specificity"))
out$roc <- list(auc = ci.auc(curve_of(d$marker))[c(2, 1, 3)], z = paired$statistic, p = paired$p.value, youden = unlist(best))

slope <- logistic(y ~ qlogis(risk)); shift <- logistic(y ~ offset(qlogis(risk)))
group <- droplevels(cut(d$risk, unique(quantile(d$risk, 0:10 / 10)), include.lowest = TRUE))
seen <- rowsum(cbind(d$y, 1 - d$y), group); due <- rowsum(cbind(d$risk, 1 - d$risk), group)
smooth <- logistic(y ~ rcs(qlogis(risk), quantile(qlogis(d$risk), c(.05, .35, .65, .95))))
ends <- predict(smooth, data.frame(risk = plogis(quantile(qlogis(d$risk), c(.005, .995)))), se.fit = TRUE)
out$calibration <- list(
  slope = with_interval(slope, 2), intercept = with_interval(shift, 1), brier = mean((d$y - d$risk)^2),
  clustered_slope = with_interval(slope, 2, vcovCL(slope, d$patient, type = "HC0")),
  observed_over_expected = sum(d$y) / sum(d$risk), hosmer_lemeshow = sum((seen - due)^2 / due),
  group_sizes = c(table(group)), curve_ends = plogis(ends$fit), curve_lows = plogis(ends$fit - qnorm(.975) * ends$se.fit))

out$descriptive <- list(
  quantiles = quantile(d$marker, c(0, .025, .25, .5, .9, 1)), mean_and_sd = c(mean(d$marker), sd(d$marker)),
  t = test(t.test(marker ~ y, d)), anova = test(oneway.test(age ~ grade, d, var.equal = TRUE)),
  chi_square = test(chisq.test(table(d$flag, d$grade), correct = FALSE)),
  wilson = prop.test(7, 31, correct = FALSE)$conf.int[1:2])

out$splines <- lapply(3:7, function(k) {
  knots <- rcspline.eval(d$marker, nk = k, knots.only = TRUE)
  list(knots = knots, basis = rcspline.eval(c(0, 3, 6.5, 50), knots, inclx = TRUE)[, ])
})

options(survey.lonely.psu = "adjust")
domain <- subset(svydesign(~psu, strata = ~stratum, weights = ~weight, data = d), age >= 55 & psu != 4)
fit <- svyglm(y ~ age + flag, domain, family = quasibinomial, control = tight)
out$survey <- list(coefficients = coef(fit), covariance = vcov(fit), df = fit$df.residual,
                   flag_odds_ratio = exp(c(coef(fit)[3], confint(fit)[3, ])), flag_p = coef(summary(fit))[3, 4])
fit <- suppressWarnings(svyglm(y ~ age + rare + flag, domain, family = quasibinomial, control = list(epsilon = 1e-10)))
out$survey_separated <- list(coefficients = coef(fit)[-3], standard_errors = SE(fit)[-3])

# Forward steps by Rao's test, and each predictor's Wald test in the full model.
d$band <- cut(d$marker, c(0, 3, 6, Inf)); d$noise <- factor(d$patient %% 3)
terms <- c("age", "band", "flag", "noise", "weight"); fit <- glm(y ~ 1, binomial, d, control = tight); entered <- list()
repeat {
  tests <- add1(fit, reformulate(terms), test = "Rao")[-1, ]
  best <- which.min(tests[["Pr(>Chi)"]])
  if (tests[best, "Pr(>Chi)"] >= .05) break
  entered[[rownames(tests)[best]]] <- tests[best, "Pr(>Chi)"]
  fit <- update(fit, paste(". ~ . +", rownames(tests)[best]))
}
out$stepwise <- list(entered = entered, not_entered = tests[["Pr(>Chi)"]],
                     wald = anova(lrm(reformulate(terms, "y"), d, eps = 1e-10))[terms, "Chi-Square"])

# Each leaf's class counts, for trees that rpart grows and does not prune.
out$trees <- lapply(list(y = d$y, grade = d$grade), function(outcome) {
  control <- rpart.control(cp = -1, minbucket = 12, minsplit = 24, maxdepth = 3, xval = 0)
  tree <- rpart(factor(outcome) ~ age + marker + flag, d, method = "class", control = control)
  grid <- expand.grid(age = seq(50.25, 75, 5), marker = seq(1.02, 16, 2.5), flag = 0:1)
  list(leaves = unclass(table(tree$where, outcome)), grid = as.matrix(grid), shares = round(predict(tree, grid), 6))
})
writeLines(toJSON(out, auto_unbox = TRUE, digits = I(11)), "answers.json")
