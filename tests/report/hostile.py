"""Labels that a page, a document or a spreadsheet might obey."""

HOSTILE = [
    "<script>document.title = 'ran'</script>",
    '"><img src="picture.png" onerror="document.title = \'ran\'">',
    "=1+1",
    "$5-$10",
    "{{ 7 * 7 }} &amp; </svg></style>",
    "x" * 300,
]
