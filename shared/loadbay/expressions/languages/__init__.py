"""CXL, FEEL and Handlebars, each parsed into the one tree."""
