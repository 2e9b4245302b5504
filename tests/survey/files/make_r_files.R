# Writes the R files of test_r_files.py into the working folder. It needs no package.
as_table <- function(columns, class = NULL) {
  structure(columns, class = c(class, "data.frame"), row.names = c(NA, -12L))
}
codes <- outer(0:11, 1:4, function(i, j) (i * j + j + 3) %% 5 + 1)
colnames(codes) <- paste0("q", 1:4)
plain <- as.data.frame(codes)
worded <- function(words, make) as_table(lapply(plain, function(q) make(words[q])))

for (packing in c("gzip", "bzip2", "xz")) saveRDS(plain, paste0(packing, ".rds"), compress = packing)
saveRDS(plain, "version2.rds", version = 2, compress = FALSE)
saveRDS(plain, "ascii.rds", ascii = TRUE, compress = "gzip")
save(plain, file = "version2.rda", version = 2)

agreement <- c("Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree")
invented <- c("Wub", "Dax", "Toma", "Blick", "Zorp")
saveRDS(list(
  ordered = worded(invented, function(x) ordered(x, invented)),
  arranged = worded(invented, function(x) factor(x, invented)),
  alphabetical = worded(invented, factor),
  ordered_alphabetical = worded(invented, ordered),
  relevelled = worded(invented, function(x) relevel(factor(x), "Wub")),
  appearance = worded(invented, function(x) factor(x, unique(invented[codes]))),
  frequency = worded(invented, function(x) factor(x, names(sort(table(invented[codes]))))),
  known_alphabetical = worded(agreement, factor),
  known_ordered_alphabetical = worded(agreement, ordered),
  known_scrambled = worded(agreement, function(x) factor(x, agreement[c(4, 1, 3, 5, 2)]))
), "factors.rds")

tagged <- function(letter) readBin(as.raw(c(0x7f, 0xf0, 0, utf8ToInt(letter), 0, 0, 7, 0xa2)), "double", endian = "big")
labelled <- function(x, label, ...) {
  labels <- c(setNames(1:5, invented), Skipped = 6, Refused = tagged("a"))
  structure(x, label = label, labels = labels, class = c("haven_labelled", "vctrs_vctr", "double"), ...)
}
saveRDS(as_table(list(
  q1 = labelled(replace(codes[, 1], 1, 6), "First question", na_values = 6),
  q2 = labelled(replace(codes[, 2], 2, 7), "Second question", na_range = c(6, Inf)),
  q3 = labelled(replace(codes[, 3], 3:4, c(tagged("a"), NA)), "Third question", na_values = 6),
  q4 = labelled(replace(as.integer(codes[, 4]), 5, NA), "Fourth question", na_values = 6)
), c("tbl_df", "tbl")), "labelled.rds")

kinds <- as_table(c(plain, list(
  falling = 12:1,
  spelt = as.character(c(NA, 2:12)),
  sorted = sort(c(12:2, 0.5)),
  ticked = rep(c(TRUE, FALSE, NA), 4),
  day = as.Date("2024-02-28") + c(0:10, NA),
  time = as.POSIXct("2024-07-01 09:30:00", tz = "Europe/Prague") + 0:11,
  took = as.difftime(rep(1.5, 12), units = "mins"),
  long = structure(rep(readBin(as.raw(c(0, 0x20, 0, 0, 0, 0, 0, 1)), "double", endian = "big"), 12), class = "integer64"),
  boxes = rep(list(c("tea", "milk"), NULL), 6),
  nested = rep(list(list(1, list(2))), 12),
  scaled = scale(codes[, 1], scale = FALSE, center = 3),
  pair = codes[, 1:2],
  with_na = addNA(factor(rep(c("x", NA), 6))),
  marked = rep(c("žluť", iconv("Größe", "UTF-8", "latin1")), 6)
)), "data.table")
attr(kinds, ".internal.selfref") <- new("externalptr")
row.names(kinds) <- sprintf("p%02d", 1:12)
saveRDS(kinds, "kinds.rds")

russian <- c("никогда", "редко", "иногда", "часто", "всегда")
unmarked <- vapply(iconv(russian, "UTF-8", "CP1251", toRaw = TRUE), rawToChar, "")
saveRDS(worded(unmarked, identity), "cp1251.rds", version = 2)

waves <- list(first = plain[1:8, ], second = codes)
model <- lm(q1 ~ q2, plain[rep(1:12, 4), ])
halve <- compiler::cmpfun(function(x) x / 2)
pilot <- plain[1:5, ]
save(pilot, model, halve, waves, file = "workspace.RData", compress = "xz")
saveRDS(1:5, "vector.rds")
saveRDS(list(plain, as.raw(1:3)), "raw.rds")
