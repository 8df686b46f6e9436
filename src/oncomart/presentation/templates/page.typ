// What blocks.html and blocks.css are to a page, for a PDF.
#let given = json(bytes(sys.inputs.content))
#let (ink, soft, rule, wash) = (rgb("#1c2330"), rgb("#5b616a"), luma(218), luma(245))
#let tallest = 225mm  // a chart that still shares a page with its headings
#let tones = (
  good: (rgb("#0072b2"), "✓"), care: (rgb("#c98300"), "!"),
  stop: (rgb("#c74a00"), "×"), plain: (rgb("#78818f"), "i"),
)

#set document(title: given.title)
#set page(paper: "a4", margin: (x: 16mm, y: 18mm), footer: context text(8pt, soft, {
  given.title
  h(1fr)
  counter(page).display("1 of 1", both: true)
}))
// The last font comes with Typst, for a machine that has none.
#set text(9.5pt, ink, font: ("Liberation Sans", "Arial", "Libertinus Serif"))
#show heading: it => text((19pt, 14pt, 11.5pt, 10pt).at(it.level - 1), it)
#show heading: set block(above: 1.4em, below: .8em)

#let small(words) = text(.88em, soft, words)
#let panel(..look, body) = block(width: 100%, inset: .7em, radius: 3pt, ..look, body)

#let chart(item) = block(breakable: false, {
  strong(item.title)
  if item.caption != "" { block(above: .6em, small(item.caption)) }
  let picture = image.with(bytes(item.spec), format: "svg", alt: item.title)
  layout(room => {
    let wide = picture(width: room.width)
    if measure(wide).height < tallest { wide } else { picture(height: tallest) }
  })
})

#let figures(item) = {
  set text(if item.header.len() > 5 { 7.8pt } else { 8.6pt })
  let side(x) = if x < item.labels { left } else { right }
  // A table that would be narrower than the page is stretched by its last column of words.
  let make(columns) = table(
    columns: columns,
    inset: (x: .6em, y: .5em),
    align: (x, y) => side(x) + if y == 0 { bottom } else { top },
    stroke: (_, _) => (bottom: .5pt + rule),
    fill: (_, y) => if y - 1 == item.marked { tones.good.first().lighten(88%) },
    table.header(..item.header.map(cell => text(soft, strong(cell)))),
    ..item.rows.flatten().map(cell => table.cell(breakable: false, cell)),
  )
  let natural = item.header.map(_ => auto)
  let stretched = natural
  stretched.at(item.labels - 1) = 1fr
  layout(room => block(breakable: item.rows.len() > 8, make(
    if measure(make(natural)).width < room.width { stretched } else { natural },
  )))
}

#let draw(item) = if item.kind == "Heading" {
  heading(level: item.level, { item.text; h(.6em); text(.72em, soft, weight: "regular", item.aside) })
} else if item.kind == "Text" {
  if item.style == "code" { panel(fill: wash, raw(item.text)) }
  else if item.style == "small" { block(small(item.text)) }
  else { block(text(if item.style == "lead" { 1.15em } else { 1em }, item.text)) }
} else if item.kind == "Notice" {
  let colour = tones.at(item.tone).first()
  panel(fill: colour.lighten(88%), stroke: (left: 3pt + colour), breakable: false, {
    if item.title != "" { strong(item.title + " ") }
    item.text
  })
} else if item.kind == "Points" {
  grid(columns: (1.4em, 1fr), row-gutter: .8em, ..item.points.map(((tone, words)) => (
    text(tones.at(tone).first(), strong(tones.at(tone).last())), words,
  )).flatten())
} else if item.kind == "Tiles" and item.tiles != () {
  block(breakable: false, grid(
    columns: item.tiles.map(_ => 1fr), gutter: .6em, inset: .8em, fill: wash,
    ..item.tiles.map(((label, value, detail)) => stack(
      spacing: .7em, small(label), text(1.6em, strong(value)), small(detail),
    )),
  ))
} else if item.kind == "Facts" {
  let known = item.facts.pairs().filter(((_, words)) => words not in (none, ""))
  grid(columns: (13em, 1fr), gutter: .8em, ..known.map(((label, words)) => (text(soft, label), words)).flatten())
} else if item.kind == "TextTable" and item.rows != () {
  figures(item)
} else if item.kind == "Figure" {
  chart(item)
} else if item.kind == "SideBySide" {
  grid(columns: (1fr, 1fr), gutter: 1.2em, ..item.figures.map(chart))
} else if item.kind == "StudyCard" {
  let colour = tones.at(item.tone).first()
  grid(columns: (1fr, auto), align: horizon, text(1.15em, strong(item.title)), box(
    inset: (x: .8em, y: .45em), radius: 1em, stroke: .6pt + colour, fill: colour.lighten(86%),
    strong(item.verdict),
  ))
  item.blocks.map(draw).join()
} else if item.kind == "Collapsed" {
  block(strong(item.title))
  item.blocks.map(draw).join()
}

#given.blocks.map(draw).join()
