# Run by make.py. Usage: Rscript limma.R FOLDER
suppressMessages({library(limma); library(edgeR)})
setwd(commandArgs(TRUE)[1])
load <- function(name) as.matrix(read.delim(paste0(name, ".tsv.gz"), row.names = 1))
save <- function(fit, coef, name) {
  table <- topTable(fit, coef, number = Inf, sort.by = "none", confint = TRUE)
  table <- table[names(table) %in% c("logFC", "t", "F", "P.Value", "adj.P.Val", "CI.L")]
  write.table(signif(table, 9), paste0(name, ".out"), sep = "\t", quote = FALSE, col.names = NA)
}
sheet <- read.delim("samples.tsv.gz", row.names = 1, stringsAsFactors = TRUE)
additive <- model.matrix(~ group + batch, sheet)
logs <- load("logs")

means <- model.matrix(~ 0 + group + batch, sheet)
contrasts <- makeContrasts(groupC - groupB, groupB - (groupA + groupC) / 2, levels = means)
fit <- eBayes(contrasts.fit(lmFit(logs, means), contrasts), trend = TRUE, robust = TRUE)
save(fit, 1, "contrast")
save(fit, 2, "combination")
moderated <- function(values, design) eBayes(lmFit(values, design), trend = TRUE, robust = TRUE)
save(moderated(logs, model.matrix(~ group * batch, sheet)), 5:6, "interaction")
save(moderated(logs, model.matrix(~ group * batch, sheet)), 2, "within")
save(moderated(logs, model.matrix(~ age + group, sheet)), 2, "slope")
save(moderated(logs, model.matrix(~ poly(age, 2) + group, sheet)), 2:3, "curve")
save(eBayes(lmFit(logs, additive)), 2:3, "f")
save(eBayes(lmFit(load("gaps"), additive), trend = TRUE), 2, "gaps")
save(moderated(load("gaps"), additive), 2, "gaps_robust")
save(eBayes(lmFit(load("even"), additive), robust = TRUE), 2, "even")

counts <- DGEList(load("counts"))
save(eBayes(lmFit(voom(counts$counts, additive), additive)), 2, "plain_voom")
counts <- calcNormFactors(counts[filterByExpr(counts, additive), , keep.lib.sizes = FALSE])
save(eBayes(lmFit(voom(counts, additive), additive), robust = TRUE), 2, "voom")

# Uneven repeats of each patient, with the group between patients and the visit within them.
sheet <- read.delim("repeated_samples.tsv.gz", row.names = 1, stringsAsFactors = TRUE)
design <- model.matrix(~ group + visit, sheet)
correlations <- c()
for (name in c("repeated", "repeated_gaps", "repeated_counts")) {
  values <- load(name)
  if (name == "repeated_counts") values <- voom(values, design)
  correlations[name] <- duplicateCorrelation(values, design, block = sheet$patient)$consensus.correlation
  save(eBayes(lmFit(values, design, block = sheet$patient, correlation = correlations[name])), 2, paste0(name, "_group"))
}
write.table(data.frame(correlations), "correlations.out", sep = "\t", quote = FALSE, col.names = NA)
cat("limma", format(packageVersion("limma")), "edgeR", format(packageVersion("edgeR")), "\n", file = "versions.txt")
