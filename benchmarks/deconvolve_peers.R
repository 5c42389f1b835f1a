# Runs one peer of `deconvolve` in an R session, writes its shares, and prints the seconds and CPU seconds of the call.
# Arguments: the peer, the bulk and the profiles (genes in rows, linear, the same genes), the output file, and repeats.
arguments <- commandArgs(TRUE)
per_million <- function(table) t(t(table) / colSums(table)) * 1e6
read <- function(path) as.matrix(read.delim(path, row.names = 1, check.names = FALSE))
bulk <- read(arguments[2])
profiles <- read(arguments[3])
if (nrow(bulk) > 2000) {  # a shorter table is a signature, whose columns are on one scale already
  bulk <- per_million(bulk)
  profiles <- per_million(profiles)
}

# EPIC and DWLS's solver choose no markers, so they are given these, and the choice is not timed.
fold <- apply(profiles + 1, 1, function(levels) max(levels) / sort(levels, decreasing = TRUE)[2])
best <- split(names(fold), max.col(profiles, "first"))
markers <- unlist(lapply(best, function(genes) head(genes[order(-fold[genes])], 50)))

peer <- switch(arguments[1],
  dtangle = function() dtangle::dtangle(t(log2(bulk + 1)), references = t(log2(profiles + 1)))$estimates,
  EPIC = function() {
    reference <- list(refProfiles = profiles, sigGenes = markers)
    suppressWarnings(EPIC::EPIC(bulk, reference, withOtherCells = FALSE))$mRNAProportions
  },
  DWLS = function() t(apply(bulk[markers, , drop = FALSE], 2, DWLS::solveDampenedWLS, S = profiles[markers, ]))
)
invisible(loadNamespace(arguments[1]))
times <- sapply(seq_len(as.integer(arguments[5])), function(run) {
  spent <- system.time(capture.output(shares <<- peer()))
  c(spent[["elapsed"]], spent[["user.self"]] + spent[["sys.self"]])
})
dimnames(shares) <- list(colnames(bulk), colnames(profiles))
write.table(shares, arguments[4], sep = "\t", quote = FALSE, col.names = NA)
cat(times[, which.min(times[1, ])])
