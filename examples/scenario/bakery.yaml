# afterfold run -s examples/scenario/bakery.yaml -b pi-markdown -b bm25
folder: project

values:           # drawn afresh from each seed
  oven: name
  supplier: number
  first_date: date
  final_date: date
  batch: hash
  port: number

steps:
  - say: Remember that the big oven's controller is ${oven}.
  - reply: Understood.
  - say: Our account with the flour mill is ${supplier}, by the way.
  - reply: Thanks.
  - say: The new prices start on ${first_date}. Where are the settings?
  - read: settings.toml
  - reply: In settings.toml.
  - say: The label printer has moved to port ${port}.
  - edit: {path: settings.toml, old: "printer_port = 9100", new: "printer_port = ${port}"}
  - reply: Changed.
  - say: Why did last night's plan fail?
  - show:
      command: tail plan.log
      output: |
        02:10 planning 14 orders
        02:11 not enough starter for rye batch ${batch}
  - reply: There was too little starter.
  - say: The new prices are put off until ${final_date}.
  - reply: OK.

questions:
  - {ask: "Which controller runs the large oven?", answer: "${oven}", about: oven, kind: marked}
  - {ask: "What number do I quote to our supplier?", answer: "${supplier}", about: [mill, flour]}
  - {ask: "When do the new prices start?", answer: "${final_date}", outdated: "${first_date}", about: prices}
  - {ask: "Which batch ran out of starter?", answer: "${batch}", about: batch}
  - {ask: "Which release of the till do we run?", answer: 4.10.07, about: till}
  - ask: When is the hygiene inspection?   # never stated

needs:
  - {ask: port of the label printer, answer: "${port}", outdated: 9100, about: printer}
