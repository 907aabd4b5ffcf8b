# diffcyt's two tests, for power.py: edgeR on the clusters' counts, and limma on their medians.
# Each line of input is a folder of tables. Each line of output has the least adjusted p of each test.
suppressMessages(library(edgeR))
input <- file("stdin", "r")
while (length(folder <- readLines(input, 1))) {
  table <- function(name) as.matrix(read.csv(file.path(folder, name), header = FALSE))
  sheet <- read.csv(file.path(folder, "sheet.csv"), stringsAsFactors = TRUE)
  design <- model.matrix(~ group + block, sheet)
  counts <- table("counts.csv")
  kept <- rowSums(counts >= 3) >= ncol(counts) / 2
  shares <- estimateDisp(DGEList(counts[kept, ]), design, trend.method = "none")
  abundance <- p.adjust(glmLRT(glmFit(shares, design), coef = 2)$table$PValue, "BH")

  medians <- table("medians.csv")
  cluster <- rep(seq_len(nrow(counts)), nrow(medians) / nrow(counts))
  fit <- suppressWarnings(lmFit(medians[kept[cluster], ], design, weights = counts[cluster[kept[cluster]], ]))
  state <- p.adjust(suppressWarnings(eBayes(fit, trend = TRUE))$p.value[, 2], "BH")
  cat(min(abundance, na.rm = TRUE), min(state, na.rm = TRUE), "\n")
  flush(stdout())
}
