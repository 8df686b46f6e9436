# Writes followed.csv, a made-up cohort, and survival.json, what R computes on it. Run from this folder.
# Needs the packages below; Debian has them as r-cran-*.
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(glmnet); library(jsonlite)})
set.seed(21)
n <- 400; horizon <- 60.5
d <- data.frame(patient = sample(0:199, n, TRUE), age = sample(50:80, n, TRUE), marker = round(rlnorm(n, 1, 0.6), 1), flag = rbinom(n, 1, 0.3))
times <- with(d, cbind(runif(n, 5, 130), rweibull(n, 1 + flag, 110 * exp(-0.2 * (marker - 3) - 0.5 * flag)), rexp(n, 0.005 * exp(0.07 * (age - 65)))))
d$exact <- round(apply(times, 1, min), 3); d$months <- ceiling(d$exact); d$status <- apply(times, 1, which.min) - 1
d$rare <- as.integer(d$status != 1 & runif(n) < 0.06)
d$risk <- round(plogis(-2 + 0.3 * d$marker + 0.6 * d$flag), 2); d$other <- round(plogis(-1 + 0.1 * d$marker), 2)
write.csv(d, "followed.csv", row.names = FALSE, quote = FALSE)

whole <- d
d <- transform(d, status = status * (months <= horizon), months = pmin(months, horizon))
tight <- coxph.control(eps = 1e-12, toler.chol = 1e-14)
new <- data.frame(age = c(52, 66, 79), marker = c(1, 3, 9), flag = c(0, 1, 0))
out <- list(horizon = horizon, new = new)

fit <- coxph(Surv(months, status == 1) ~ age + marker + flag, d, control = tight)
curve <- summary(survfit(fit, new), times = horizon)
out$cox <- list(
  coefficients = coef(fit), covariance = vcov(fit), likelihood_ratio = 2 * diff(fit$loglik), score = fit$score, wald = fit$wald.test,
  clustered = vcov(update(fit, cluster = patient)), proportional_hazards = cox.zph(fit)$table[, "chisq"],
  risks = 1 - c(curve$surv), risk_errors = c(curve$std.err))

# Firth's fit, by a general optimiser on R's own likelihood and information.
penalised <- function(beta) {
  at <- coxph(Surv(months, status == 1) ~ marker + flag + rare, d, init = beta, iter.max = 0)
  determinant(at$var)$modulus / 2 - at$loglik[1]
}
out$firth <- optim(c(0.2, 0.5, -2), penalised, method = "BFGS", control = list(reltol = 1e-15, ndeps = rep(1e-5, 3)))$par

exact <- transform(whole, status = status * (exact <= horizon), exact = pmin(exact, horizon))
absolute <- function(fit) as.numeric(predict(fit, new, times = horizon, cause = 1)$absRisk)
causes <- CSC(Hist(months, status) ~ age + marker + flag, d)
out$competing <- list(coefficients = sapply(causes$models, coef), risks = absolute(causes),
                      risks_on_exact_times = absolute(CSC(Hist(exact, status) ~ age + marker + flag, exact)))

x <- as.matrix(d[c("age", "marker", "flag")])
shrunk <- function(y, family, alpha, lambda) as.numeric(coef(glmnet(x, y, family, alpha = alpha, lambda = lambda, thresh = 1e-18)))
untied <- Surv(exact$exact, exact$status == 1) # glmnet has only Breslow's ties
out$glmnet <- list(logistic = list(ridge = shrunk(d$status == 1, "binomial", 0, 0.05), lasso = shrunk(d$status == 1, "binomial", 1, 0.05)),
                   cox = list(ridge = shrunk(untied, "cox", 0, 0.05), lasso = shrunk(untied, "cox", 1, 0.05)))

with_error <- function(value, error) unname(c(value, error))
judge <- function(whole, cut, formula, ...) {
  scored <- Score(list(whole$risk, whole$other), formula, whole, times = horizon, null.model = FALSE, cens.model = "km", ...)
  incidence <- summary(survfit(Surv(months, factor(status)) ~ 1, cut), times = c(12, 30, horizon))
  flagged <- summary(survfit(Surv(months, factor(status)) ~ 1, cut[cut$risk >= 0.3, ]), times = horizon)$pstate[2]
  list(auc = with(scored$AUC$score[1], with_error(AUC, se)), brier = with(scored$Brier$score[1], with_error(Brier, se)),
       auc_difference = with(scored$AUC$contrasts, with_error(-delta.AUC, se)), incidence = incidence$pstate[, 2],
       incidence_errors = incidence$std.err[, 2], at_risk = incidence$n.risk[, 1], true_positives = flagged * sum(cut$risk >= 0.3))
}
ranked <- function(rows, ...) with(concordance(Surv(months, status == 1) ~ risk, rows, reverse = TRUE, ...), with_error(concordance, sqrt(var)))
alone <- transform(d, status = status * (status == 1), index = log(-log(1 - risk)))
slope <- coxph(Surv(months, status) ~ index, alone, control = tight)
out$alone <- c(judge(transform(whole, status = status * (status == 1)), alone, Surv(months, status) ~ 1), list(
  harrell = ranked(alone), uno = ranked(alone, timewt = "n/G2"), slope = with_error(coef(slope), sqrt(vcov(slope))),
  clustered_harrell = with(concordance(Surv(months, status) ~ risk, alone, reverse = TRUE, cluster = patient), with_error(concordance, sqrt(var)))))

d$index <- alone$index
d$pseudo <- pseudo(survfit(Surv(months, factor(status)) ~ 1, d), times = horizon)[, 2]
on_pseudo <- function(formula, start) coef(glm(formula, gaussian(make.link("cloglog")), d, start = start, control = list(epsilon = 1e-14, maxit = 200)))
out$with_competing <- c(judge(whole, d, Hist(months, status) ~ 1, cause = 1), list(
  harrell = ranked(transform(d, months = ifelse(status == 2, 999, months))),
  slope = on_pseudo(pseudo ~ index, c(0, 1))[[2]], intercept = on_pseudo(pseudo ~ offset(index), 0)[[1]]))
write(toJSON(out, auto_unbox = TRUE, digits = I(10), dataframe = "columns"), "survival.json")
