name: edifact
version: 1.0.0
