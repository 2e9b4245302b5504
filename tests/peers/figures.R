# Writes figures.csv: what the R peers give for the simulated survey in simulated.csv.
# Run `Rscript figures.R` in this folder. The first stratum has one cluster.
suppressMessages({library(survey); library(poLCA); library(psych); library(mirt); library(Gifi); library(vegan)})
set.seed(1)
d <- read.csv("simulated.csv")
items <- d[paste0("q", 1:6)]
d$total <- rowMeans(items)

options(survey.lonely.psu = "adjust")
means <- function(design) {
  by <- svyby(~total, ~group, design, svymean)
  whole <- svymean(~total, design)
  list(mean = c(coef(whole), coef(by)), error = c(SE(whole), SE(by)))
}
full <- svydesign(~psu, strata = ~stratum, weights = ~weight, data = d)
classes <- poLCA(cbind(q1, q2, q3, q4, q5, q6) ~ 1, d, nclass = 2, nrep = 30, tol = 1e-12, verbose = FALSE)
graded <- mirt(items[c(1, 3, 5)], 1, "graded", TOL = 1e-7, quadpts = 101, verbose = FALSE)
polychorics <- lavaan::lavCor(items, ordered = names(items))
map <- lapply(1:30, function(k) monoMDS(dist(items[1:25, ]), k = 2, maxit = 2000, smin = 0, sfgrmin = 1e-10))

figures <- list(
  means = list(
    both = means(full),
    clusters = means(svydesign(~psu, weights = ~weight, data = d)),
    strata = means(svydesign(~1, strata = ~stratum, weights = ~weight, data = d)),
    subpopulation = means(subset(full, q2 >= 4))
  ),
  classes = list(log_likelihood = classes$llik, shares = sort(classes$P, TRUE)),
  graded = list(log_likelihood = extract.mirt(graded, "logLik"), slopes = coef(graded, simplify = TRUE)$items[, 1]),
  polychoric = polychorics[lower.tri(polychorics)],
  communalities = fa(unclass(polychorics), 2, fm = "minres", rotate = "none")$communality,
  catpca = sum(princals(items, ndim = 2, eps = 1e-10, itmax = 5000)$evals[1:2]),
  stress = min(sapply(map, function(fit) fit$stress))
)
rows <- function(part, name) {
  if (!is.list(part)) return(data.frame(figure = name, value = signif(unname(part), 10)))
  do.call(rbind, Map(rows, part, trimws(paste(name, names(part)))))
}
write.csv(rows(figures, ""), "figures.csv", row.names = FALSE, quote = FALSE)
