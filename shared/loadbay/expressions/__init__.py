"""One typed expression tree, written as CXL, FEEL or Handlebars and run on columns."""
