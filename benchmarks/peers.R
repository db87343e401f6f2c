# Fits one R peer with its defaults on one thread: Rscript peers.R PEER FOLDER FAMILY
# Reads train.csv and test.csv in FOLDER. Writes seconds, conditions and predictions to out.txt.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
folder <- arguments[2]
family <- arguments[3]
binary <- family == "binomial"

package <- c(SuperLearner = "SuperLearner", CV.SuperLearner = "SuperLearner", ranger = "ranger",
             cv.glmnet = "glmnet", pre = "pre")[[peer]]
if (!requireNamespace(package, quietly = TRUE)) quit(status = 3)
suppressMessages(library(package, character.only = TRUE))
for (helper in c("glmnet", "ranger", "Matrix")) requireNamespace(helper, quietly = TRUE)

X <- read.csv(file.path(folder, "train.csv"), stringsAsFactors = TRUE, na.strings = "")
new <- read.csv(file.path(folder, "test.csv"), na.strings = "")
y <- X$y
X$y <- NULL
for (name in names(X)) {
  if (is.factor(X[[name]])) new[[name]] <- factor(new[[name]], levels(X[[name]]))
}
response <- if (binary) factor(y) else y
learners <- c("SL.glm", "SL.glmnet", "SL.ranger")

fit <- switch(peer,
  SuperLearner = function() SuperLearner(y, X, family = family, SL.library = learners),
  CV.SuperLearner = function() CV.SuperLearner(y, X, family = family, SL.library = learners,
                                               cvControl = list(V = 10)),
  ranger = function() ranger(x = X, y = response, probability = binary, num.threads = 1,
                             oob.error = FALSE),
  cv.glmnet = function() cv.glmnet(as.matrix(X), y, family = family),
  pre = function() pre(y ~ ., data = cbind(X, y = response), family = family)
)

set.seed(1)
seconds <- system.time(model <- fit())[["elapsed"]]
# A short first call is mostly R's own warming up, so take the best of three.
if (seconds < 1) seconds <- min(seconds, replicate(2, system.time(fit())[["elapsed"]]))

prediction <- switch(peer,
  SuperLearner = predict(model, new, onlySL = TRUE)$pred,
  CV.SuperLearner = NULL,
  ranger = { p <- predict(model, new, num.threads = 1)$predictions; if (binary) p[, 2] else p },
  cv.glmnet = predict(model, as.matrix(new), s = "lambda.min", type = "response"),
  pre = predict(model, new, type = "response")
)

conditions <- NaN
if (peer == "pre") {
  terms <- coef(model)
  terms <- terms[terms$coefficient != 0 & terms$rule != "(Intercept)", ]
  conditions <- sum(lengths(strsplit(terms$description, " & ", fixed = TRUE)))
}
writeLines(format(c(seconds, conditions, prediction), digits = 15), file.path(folder, "out.txt"))
