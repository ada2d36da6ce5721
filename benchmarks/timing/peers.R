# R's packages on one case. Arguments: the case's folder, a peer, and for some peers a set of classes.
# A peer returns its CPU seconds, its predictions of the test lines, and a note if its time is not simply measured.

arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
set.seed(1)
case <- jsonlite::read_json("case.json", simplifyVector = TRUE)
effort <- case$effort
train <- case$train + 1
test <- case$test + 1
y <- if (length(arguments) > 2) factor(case$classes[[arguments[3]]]) else case$values
keep <- factor(case$keep)

stored <- function(name) {
  file <- paste0(name, ".bin")
  matrix(readBin(file, "double", file.size(file) / 8), length(train) + length(test), byrow = TRUE)
}
delayedAssign("dosages", as.matrix(data.frame(stored("dosages"))))  # with column names
delayedAssign("x", dosages[train, ])
delayedAssign("new", dosages[test, ])

cpu <- function() sum(proc.time()[1:2])
# Loads `...` first. A quick fit is repeated, and its best time counts.
timed <- function(fit, ..., note = "", times = 1) {
  list(...)
  seconds <- NULL
  while (length(seconds) < 10 && sum(seconds) < effort$seconds) {
    start <- cpu()
    predicted <- fit()
    seconds <- c(seconds, cpu() - start)
  }
  list(seconds = min(seconds) * times, predicted = drop(predicted), note = if (times == 1) "" else note)
}
count <- function(number) format(number, big.mark = ",", scientific = FALSE)
part <- function(done, all, what) sprintf("scaled from %s of %s %s", count(done), count(all), what)
labels_of <- function(classes) as.integer(as.character(classes))

mixed_solve_markers <- function() timed(function() {
  fit <- rrBLUP::mixed.solve(y, Z = x)
  new %*% fit$u + c(fit$beta)
}, x, new, loadNamespace("rrBLUP"))

glmnet_poisson <- function() timed(function() {
  fit <- glmnet::cv.glmnet(x, pmax(y, 0), family = "poisson", type.measure = "mse", foldid = case$poisson_folds + 1)
  predict(fit, new, s = "lambda.min", type = "response")
}, x, new, loadNamespace("glmnet"))

# Support vector machines: 10 costs in 5 x 10 inner folds, then the final fit.
COSTS <- 2^(-2:7)

kernlab_kernel <- function() {
  library(kernlab)
  K <- stored("radial")
  machine <- function(rows, cost, others) {
    kernel <- as.kernelMatrix(K[train[rows], train[rows]])
    own <- y[rows, drop = TRUE]
    if (is.factor(y)) {
      fit <- ksvm(kernel, own, type = "C-svc", C = cost, class.weights = max(table(own)) / c(table(own)), fit = FALSE)
    } else {
      fit <- ksvm(kernel, (own - mean(own)) / sd(own), type = "eps-svr", C = cost, epsilon = 0.1, fit = FALSE)
    }
    predicted <- predict(fit, as.kernelMatrix(K[others, train[rows][SVindex(fit)], drop = FALSE]))
    if (is.factor(y)) labels_of(predicted) else mean(own) + sd(own) * predicted[, 1]
  }
  merit <- function(predicted, observed) {
    if (!is.factor(y)) return(-sqrt(mean((predicted - observed)^2)))
    chance <- mean(outer(predicted, labels_of(observed), "=="))
    (mean(predicted == labels_of(observed)) - chance) / (1 - chance)
  }
  held_out <- unlist(lapply(seq_len(effort$inner_repeats), function(again) {
    split(order(y, runif(length(y))), rep_len(1:10, length(y)))
  }), recursive = FALSE)
  timed(function() {
    merits <- sapply(COSTS, function(cost) mean(sapply(held_out, function(rows) {
      merit(machine(-rows, cost, train[rows]), y[rows])
    }), na.rm = TRUE))
    machine(seq_along(y), COSTS[which.max(merits)], test)
  }, times = 501 / (10 * length(held_out) + 1), note = part(10 * length(held_out) + 1, 501, "fits"))
}

caret_markers <- function() {
  suppressMessages({library(caret); library(kernlab)})
  tuned <- function(rows, method, ...) train(
    x[rows, ], y[rows, drop = TRUE], method = "svmRadial", preProcess = c("center", "scale", "nzv"),
    metric = if (is.factor(y)) "Kappa" else "RMSE",
    trControl = trainControl(method, repeats = if (method == "none") NA else 5, sampling = if (is.factor(y)) "up"), ...
  )
  if (effort$caret_tunes) return(timed(function() {
    predicted <- predict(tuned(seq_along(y), "repeatedcv", tuneLength = 10), new)
    if (is.factor(y)) labels_of(predicted) else predicted
  }, x, new))
  out <- seq(1, length(y), 10)
  timed(function() {
    predict(tuned(-out, "none", tuneGrid = data.frame(sigma = case$sigma, C = 4)), x[out, ])
    NULL
  }, x, times = 501, note = part(1, 501, "fits"))
}

# Threshold models: the papers' 80,000 iterations, of which 10,000 are burn-in.
ITERATIONS <- 80000
KEPT <- 70000

bglr <- function(classes, terms, iterations, burn_in) BGLR::BGLR(
  classes, "ordinal", ETA = terms, nIter = iterations, burnIn = burn_in, verbose = FALSE, saveAt = tempfile()
)

# A term is its kernel among the records, the targets' kernel with them, and the targets' own variances.
# Each target's class probabilities come from a chain's posterior means, and are averaged within its `line`.
chains <- function(classes, terms, length, fixed = NULL, target_fixed = NULL, line = seq_along(test)) {
  loadNamespace("BGLR")
  start <- cpu()
  model <- lapply(terms, function(term) {
    parts <- eigen(term$K, symmetric = TRUE)
    used <- parts$values > 1e-8
    list(V = parts$vectors[, used], d = parts$values[used], model = "RKHS")
  })
  prepared <- cpu()
  extra <- if (!is.null(fixed)) list(list(X = fixed, model = "FIXED"))
  fits <- replicate(effort$chains, bglr(classes, c(model, extra), length[1], length[2]), simplify = FALSE)
  seconds <- prepared - start + (cpu() - prepared) / effort$chains * ITERATIONS / length[1]
  projected <- Map(function(term, own) term$cross %*% own$V, terms, model)
  probabilities <- lapply(fits, function(fit) {
    mean <- if (is.null(fixed)) 0 else drop(target_fixed %*% fit$ETA[[length(terms) + 1]]$b)
    variance <- 1
    for (k in seq_along(terms)) {
      mean <- mean + drop(projected[[k]] %*% (crossprod(model[[k]]$V, fit$ETA[[k]]$u) / model[[k]]$d))
      variance <- variance + fit$ETA[[k]]$varU * pmax(terms[[k]]$own - drop(projected[[k]]^2 %*% (1 / model[[k]]$d)), 0)
    }
    below <- pnorm(outer(-mean, fit$threshold, "+") / sqrt(variance))
    rowsum(cbind(below, 1) - cbind(0, below), line) / tabulate(line)
  })
  spread <- sqrt(mean(apply(sapply(probabilities, c), 1, var)))
  list(
    seconds = seconds, predicted = Reduce(`+`, probabilities) / effort$chains,
    mc_error = spread * sqrt((length[1] - length[2]) / KEPT),
    note = if (length[1] < ITERATIONS) part(length[1], ITERATIONS, "iterations") else ""
  )
}

genomic <- function() { K <- stored("additive"); K / mean(diag(K)) }

bglr_kernel <- function() {
  G <- genomic()
  term <- list(K = G[train, train], cross = G[test, train], own = diag(G)[test])
  result <- chains(as.integer(y), list(term), effort$ordinal)
  result$predicted <- labels_of(levels(y))[max.col(result$predicted, "first")]
  result
}

bglr_plots <- function() {
  G <- genomic()
  plots <- case$plots
  line <- train[plots$line + 1]
  environments <- sort(unique(plots$environment))
  targets <- expand.grid(line = test, environment = environments)
  term <- function(K, within = FALSE) {
    same <- function(environment) if (within) outer(environment, plots$environment, "==") else 1
    list(K = K[line, line] * same(plots$environment), cross = K[targets$line, line] * same(targets$environment),
         own = diag(K)[targets$line])
  }
  indicators <- function(environment) 1 * outer(environment, environments[-1], "==")
  result <- chains(
    as.integer(factor(plots$class)), list(term(diag(nrow(G))), term(G), term(G^2), term(G, TRUE), term(G^2, TRUE)),
    effort$plots, indicators(plots$environment), indicators(targets$environment), match(targets$line, test)
  )
  result$predicted <- drop(result$predicted %*% tapply(plots$score, plots$class, mean))
  result
}

# The difference between two lengths leaves the set-up unscaled.
bglr_markers <- function() {
  run <- function(iterations) timed(function() {
    bglr(as.integer(y), list(list(X = x, model = "BL")), iterations, iterations %/% 8)
    NULL
  }, x, loadNamespace("BGLR"))$seconds
  brief <- run(16)
  seconds <- brief + (run(effort$lasso) - brief) * (ITERATIONS - 16) / (effort$lasso - 16)
  list(seconds = seconds, note = if (effort$lasso < ITERATIONS) part(effort$lasso, ITERATIONS, "iterations") else "")
}

# Classifiers return a score that rises with keep.
delayedAssign("frame", data.frame(keep, x))

glm_all <- function() timed(function() {
  predict(glm(keep ~ ., binomial, frame, control = list(maxit = 50)), data.frame(new))
}, frame, new)

glm_stepwise <- function() timed(function() {
  start <- glm(keep ~ 1, binomial, frame, control = list(maxit = 50))
  predict(step(start, reformulate(colnames(x)), k = qchisq(1 - case$entry_level, 1), trace = 0), data.frame(new))
}, frame, new)

# Field models return the line variance.
field <- function(fit) {
  plots <- within(read.delim("plots.tsv", colClasses = c(value = "numeric", check = "logical"), quote = ""), {
    entry <- factor(ifelse(check, line, "new"))
    new <- as.numeric(!check)
    label <- factor(block)
    block <- factor(paste(environment, block))
    cell <- factor(paste(environment, line))
    environment <- factor(environment)
    line <- factor(line)
  })
  timed(function() lme4::VarCorr(fit(plots))$line[1], loadNamespace("lme4"))
}
lmer <- function(formula, plots) {
  lme4::lmer(formula, plots, control = lme4::lmerControl(calc.derivs = FALSE, check.conv.singular = "ignore"))
}

lme4_mixed <- function() field(function(plots) lmer(value ~ environment + (1 | line) + (1 | cell) + (1 | block), plots))

lme4_check_blup <- function() field(function(plots) {
  effects <- lme4::ranef(lmer(value ~ line + (1 | block), plots[plots$check, ]), condVar = FALSE)$block
  plots$effect <- effects[match(plots$block, rownames(effects)), 1]
  plots$effect[is.na(plots$effect)] <- 0
  lmer(value ~ effect + (1 | line), plots[!plots$check, ])
})

lme4_augmented <- function() field(function(plots) {
  lapply(split(plots, plots$environment), function(own) resid(lm(value ~ label + entry, own)))
  lmer(value ~ entry + (0 + new | line) + (0 + new | cell) + (1 | block) + (1 | label) + (1 | environment) +
         (1 | entry:environment), plots)
})

result <- suppressWarnings(get(arguments[2])())
jsonlite::write_json(result, "peer.json", auto_unbox = TRUE, digits = NA, null = "null")
