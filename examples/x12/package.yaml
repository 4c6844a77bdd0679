name: x12
version: 1.0.0
