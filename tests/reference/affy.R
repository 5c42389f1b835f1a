# Run by make.py. Usage: Rscript affy.R FOLDER
suppressMessages({library(affy); library(makecdfenv)})
setwd(commandArgs(TRUE)[1])
save <- function(values, name) write.table(signif(values, 10), paste0(name, ".out"), sep = "\t", quote = FALSE, col.names = NA)
writeBin(readBin(gzfile("chip.CDF.gz", "rb"), "raw", 1e7), file.path(tempdir(), "chip.CDF"))
layout <- make.cdf.env("chip.CDF", tempdir())
arrays <- ReadAffy(celfile.path = "cel", cdfname = "layout")
sampleNames(arrays) <- sub(".CEL.gz", "", sampleNames(arrays), fixed = TRUE)

save(exprs(rma(arrays)), "rma")
save(exprs(mas5(arrays)), "mas5")
calls <- mas5calls(arrays)
save(assayData(calls)$se.exprs, "mas5_p")
write.table(exprs(calls), "mas5_calls.out", sep = "\t", quote = FALSE, col.names = NA)
save(exprs(expresso(
  arrays, bg.correct = FALSE, normalize.method = "invariantset", pmcorrect.method = "pmonly", summary.method = "liwong"
)), "li_wong")
cat("affy", format(packageVersion("affy")), "\n", file = "versions.txt")
