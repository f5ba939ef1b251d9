- id: lusc-check
  name: lusc check
  description: Checks the types, clocks and causality of lus programs.
  entry: lusc check
  language: python
  files: \.(lus|mlir)$
  # One process for all files: start-up is most of the cost.
  require_serial: true
