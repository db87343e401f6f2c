# Times pre's tools for reading a model, on one thread: Rscript reading.R FOLDER COLUMN
# Reads train.csv in FOLDER. Writes the model's terms and conditions, and the seconds of singleplot
# and of interact for that column, to out.txt.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
column <- arguments[2]
if (!requireNamespace("pre", quietly = TRUE)) quit(status = 3)
suppressMessages(library(pre))

set.seed(1)
model <- pre(y ~ ., data = read.csv(file.path(folder, "train.csv")))
terms <- coef(model)
terms <- terms[terms$coefficient != 0 & terms$rule != "(Intercept)", ]
conditions <- sum(lengths(strsplit(terms$description, " & ", fixed = TRUE)))

pdf(NULL)
dependence <- system.time(singleplot(model, varname = column))[["elapsed"]]
h <- system.time(interact(model, varnames = column, plot = FALSE))[["elapsed"]]
writeLines(format(c(nrow(terms), conditions, dependence, h)), file.path(folder, "out.txt"))
