# One of bWGR's ridge regressions for scale_peers.py. Only the fit and the prediction are timed.
suppressMessages(library(bWGR))
arguments <- commandArgs(TRUE)
values <- read.delim("values.tsv")
learns <- !is.na(values$yield)
codes <- matrix(readBin("codes.bin", "raw", file.size("codes.bin")), nrow(values))
training <- matrix(0, sum(learns), ncol(codes))
test <- matrix(0, sum(!learns), ncol(codes))
for (marker in seq_len(ncol(codes))) {
  dosage <- as.integer(codes[, marker]) / 100
  training[, marker] <- dosage[learns] - mean(dosage)
  test[, marker] <- dosage[!learns] - mean(dosage)
}
rm(codes)
set.seed(1)
y <- values$yield[learns]
seconds <- system.time({
  fit <- if (arguments[1] == "PEGS") PEGS(matrix(y), training) else emML(y, training)
  predicted <- c(test %*% fit$b)
})
table <- data.frame(line = values$line[!learns], predicted)
write.table(table, file.path(arguments[2], "yield.gebv.tsv"), sep = "\t", quote = FALSE, row.names = FALSE)
cat(seconds[["user.self"]] + seconds[["sys.self"]], file = file.path(arguments[2], "seconds"))
